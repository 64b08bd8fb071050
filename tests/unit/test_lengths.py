"""Ten times the text takes about ten times the work. Work is counted, and never timed."""

import random
import sys
from types import SimpleNamespace

import pytest
import regex
import tiny
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

import subvert
from subvert import text as texts
from subvert.attacks.characters.rules import Rules
from subvert.attacks.characters.sites import sites_in_sight
from subvert.attacks.scalpel.description import ScalpelSettings
from subvert.attacks.tpgd.filters import group_by_word
from subvert.attacks.words import ranking
from subvert.models.inputs.subwords import Encoding, Subwords
from subvert.records import Edit, Span, Target
from subvert.settings.run import Budget


def lines_run(function, *arguments):
    count, before = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        function(*arguments)
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("helper", [texts.changed_chunks, group_by_word])
def test_helpers_do_not_visit_every_word_for_every_edit(helper):
    def work(words):
        edits = [Edit(5 * n, 5 * n + 1, "x") for n in range(words)]
        return lines_run(helper, "word " * words, edits)

    assert work(2000) < 15 * work(200)


@given(st.text("ab 好", max_size=12), st.integers(0, 12), st.integers(0, 4))
def test_an_edit_counts_for_the_words_that_it_touches_or_the_one_before(text, start, length):
    words = texts.chunk_spans(text)
    inside = [word for word in words if word.start < start + length and start < word.end]
    before = [word for word in words if word.start <= start]
    expected = set(inside or before[-1:] or words[:1])
    assert texts.changed_chunks(text, [Edit(start, start + length, "x")]) == expected


@pytest.mark.parametrize("written", [["é"], ["", "é", "éé"]])
def test_long_texts_are_aligned_in_stretches_and_their_distance_is_exact(written, monkeypatch):
    rng, aligned, opcodes = random.Random(0), [], Levenshtein.opcodes
    before = "".join(rng.choices("abcdefgh ", k=20_000))
    after = "".join(rng.choice(written) if rng.random() < 0.2 else c for c in before)
    distance = Levenshtein.distance(before, after)

    def counted(old, new, **options):
        aligned.append(len(old) * len(new))
        return opcodes(old, new, **options)

    monkeypatch.setattr(Levenshtein, "opcodes", counted)
    edits = texts.edits_between(before, after)
    assert sum(aligned) < 6000 * len(before)
    assert texts.apply_edits(before, edits) == after
    assert len(texts.single_character_edits(edits)) <= 1.01 * distance
    assert texts.edit_distance(before, after) == distance
    assert texts.edit_distance(before, after, most=3) == 4


@given(st.text("a \u0301\u200d\ufe0f👩🇩🇪🇳", max_size=10))
def test_graphemes_are_those_of_the_library(text):
    assert texts.GRAPHEME.findall(text) == regex.findall(r"\X", text)


def test_protections_read_long_runs_within_their_time_limit():
    """Read again from each character, these runs would take hours, and the limit would raise."""
    rules = Rules(ScalpelSettings(protect=("numbers", "names")), {}, False)
    text = "a" * 300_000 + " " * 300_000 + "Oslo 5a$6"
    assert {text[a:b] for a, b in rules.protected_spans(text)} == {"Oslo", "5a", "$6"}


def test_one_unknown_piece_gives_few_sites_however_long_it_is():
    text = "a" * 50_000 + " good"
    offsets = [(-1, -1), (0, 50_000), (50_001, 50_005), (-1, -1)]
    encoding = SimpleNamespace(offsets=offsets, truncated=False)
    kept = sites_in_sight(text, Span(0, len(text)), encoding, with_gaps=False)
    assert len(kept) == 9
    assert text[slice(*kept[-1].span)] == "good"


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_long_input_is_cut_before_it_is_tokenised_and_reads_the_same(family):
    rng, subwords = random.Random(0), Subwords(tiny.tokenizer(family), tiny.WINDOW)
    words = [*tiny.GOOD, "qzx", "", "\n", "é", "\u3002"]
    fields = [" ".join(rng.choices(words, k=count)) for count in (3, 12, 150, 151)]
    for given_input in [*fields, *((a, b) for a in fields for b in fields)]:
        (cut,), whole = (
            subwords.encode([given_input]),
            subwords._backend.encode_batch([given_input]),
        )
        whole = Encoding(whole[0], 0)
        assert (cut.tokens, cut.offsets, cut.truncated) == (
            whole.tokens,
            whole.offsets,
            whole.truncated,
        )

    def overflows(count):
        (encoding,) = subwords.encode([("good soup " * count, "bad film " * count)])
        return len(encoding._encoding.overflowing)

    assert overflows(2000) == overflows(200)


def test_a_masked_word_is_read_with_the_words_next_to_it():
    subwords = Subwords(tiny.tokenizer("bert"), tiny.WINDOW)
    assert subwords.last_ids("soup " * 500 + "lovely")[-1:] == subwords.first_ids("lovely")


def attack_one_word_among(filler, attack):
    """The function reads the whole text, and answers by one word near its end."""
    sent = []

    def victim(batch):
        sent.extend(map(len, batch))
        return [{"no": 0.5, "yes": float("lovely" in text.split())} for text in batch]

    text = "soup film " * filler + "lovely garden"
    rows = [{"text": text, "label": "yes"}]
    result = subvert.attack(victim, rows, attack=attack, check_meaning=False, quiet=True)
    return result.outcomes.iloc[0], sum(sent)


@pytest.mark.parametrize("attack", ["deepwordbug", "pwws"])
def test_a_function_is_sent_text_in_proportion_to_the_length(attack, monkeypatch):
    monkeypatch.setattr(ranking, "MAX_WORDS", 24)
    (_, short), (outcome, long) = (attack_one_word_among(n, attack) for n in (20, 200))
    assert long < 13 * short  # a probe for every word would make it a hundred
    assert outcome["status"] == "success"
    assert outcome["adversarial_text"].startswith("soup film " * 200)


def test_charmer_probes_only_what_the_model_reads(zoo):
    victim = zoo.load("bert", "text")
    prepared_attack = zoo.prepared_attack("charmer", victim, "text", rounds=1, max_characters=5000)
    targets = [Target(0, "The soup is lovely. " * count, "positive") for count in (20, 200)]
    long, short = prepared_attack.run(targets)
    assert 100 < short.cost.queries == long.cost.queries


@pytest.mark.parametrize("budget", [1, 2])
def test_scalpel_spends_a_tight_budget_on_edits(zoo, budget):
    prepared_attack = zoo.prepared_attack(
        "scalpel", zoo.load("bert", "text"), "text", budget=Budget(max_queries=budget)
    )
    for outcome in prepared_attack.run(zoo.targets("text", 4)):
        assert 1 <= outcome.edited_texts == outcome.cost.queries <= budget
