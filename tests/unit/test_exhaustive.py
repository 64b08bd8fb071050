"""The exhaustive check, against a list of neighbours that is made without any of subvert's code."""

import re
import string

import numpy as np
import pytest
from heads import counting

import subvert
from subvert.attacks.characters.neighbourhood import Neighbourhood
from subvert.attacks.characters.staged_search import Stage, StagedSearch
from subvert.attacks.exhaustive.screening import screen
from subvert.lexicon.defences import clean_unicode
from subvert.models.fast_loop.splices import NO_PIECE, Splices
from subvert.records import Status

ALPHABET = "aeo -"


def neighbours(text, alphabet=ALPHABET):
    places = [(at, at + size) for at in range(len(text) + 1) for size in (0, 1)]
    return {text[:a] + symbol + text[b:] for a, b in places for symbol in (*alphabet, "")} - {text}


@pytest.mark.parametrize("task", ["text", "pair", "tagging"])
@pytest.mark.parametrize(
    "family",
    [
        "bert",
        pytest.param("roberta", marks=pytest.mark.exhaustive),
        pytest.param("xlnet", marks=pytest.mark.exhaustive),
    ],
)
def test_a_target_survives_only_if_no_neighbour_breaks_it(zoo, family, task):
    victim = zoo.load(family, task)
    attack = zoo.prepared_attack("exhaustive", victim, task, alphabet=ALPHABET)
    for outcome in attack.run(zoo.targets(task, 5)):
        target, goal = outcome.target, victim.goal(outcome.target)
        texts = list(filter(goal.admits_text, neighbours(target.text)))
        broken = any(map(goal.is_broken, victim.predictions([target] * len(texts), texts)))
        assert outcome.status is (Status.SUCCESS if broken else Status.FAILED)
        assert outcome.edit_distance == (1 if broken else None)
        assert outcome.verified == (None if broken else "exact")


def test_a_survivor_has_met_the_pieces_of_every_neighbour_once(zoo, monkeypatch):
    victim, (target,), met = zoo.load("bert", "text"), zoo.targets("text", 1), []

    def holding(goal, texts, ask=victim.scores):
        met.extend(texts)
        return [score._replace(margin=1.0) for score in (yield from ask(goal, texts))]

    def pieces(texts):
        return sorted(map(tuple, victim.subwords.bare_ids(list(texts))))

    monkeypatch.setattr(victim, "scores", holding)
    (outcome,) = zoo.prepared_attack("exhaustive", victim, "text", alphabet=ALPHABET).run([target])
    assert pieces(met) == sorted(set(pieces(neighbours(target.text))) - set(pieces([target.text])))
    assert (outcome.status, outcome.edited_texts) == (Status.FAILED, len(met))


def test_a_text_is_tokenised_once(zoo, monkeypatch):
    victim, targets, tokenised = zoo.load("xlnet", "text"), zoo.targets("text", 1), []

    def encode(inputs, *options, encode=victim.subwords.encode):
        tokenised.extend(inputs)
        return encode(inputs, *options)

    monkeypatch.setattr(victim.subwords, "encode", encode)
    (outcome,) = zoo.prepared_attack("exhaustive", victim, "text", alphabet="xy").run(targets)
    edited = [t for t in tokenised if t not in (outcome.target.text, outcome.adversarial_text)]
    assert len(edited) == len(set(edited)) > 0


def test_behind_a_defence_each_reading_is_one_query():
    def check(**options):
        model = counting(lambda texts: ["good"] * len(texts))
        outcome = exhaust(model, ["lovely soup"], **options).iloc[0]
        assert outcome["verified"] == "exact"
        return outcome["queries"], {text for batch in model.batches for text in batch}

    (_, edits), (queries, readings) = check(), check(defence="unicode")
    assert readings == set(map(clean_unicode, edits))
    assert queries == len(readings) - 1 < len(edits) - 1


class ScriptedSearch(StagedSearch):
    """Four words of 600 edits, whose scores come from a table: (stages, edits).

    Each edit splits its word in two, but for the first ten of each word.
    """

    is_deep = False  # hides the property, so that each search can set it

    def __init__(self, table, is_deep):
        edits, rows = Neighbourhood("", None), np.arange(2400)
        edits.site_of, edits.text = rows // 600, str
        pieces = np.c_[rows % 600 // 6, np.where(rows % 600 < 10, NO_PIECE, 100 + rows % 6)]
        edits.splices = Splices(edits.site_of, edits.site_of + 1, pieces)
        super().__init__(edits, None, None, lambda text: True, ask=print)
        self.scores, self._table, self.is_deep = np.full_like(table, np.nan), table, is_deep

    def score(self, stage, rows):
        yield from ()
        new = np.array([row for row in rows if np.isnan(self.scores[stage, row])], int)
        self.scores[stage, new] = self._table[stage, new]
        return new


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("flips", "is_deep"),
    [
        pytest.param([], True, id="none"),
        pytest.param(range(900, 906), True, id="a piece of a misjudged word"),
        pytest.param(range(900, 906), False, id="the same in a shallow network"),
        pytest.param([1805], True, id="another whole word"),
    ],
)
def test_a_screen_finds_the_flips_that_only_a_finer_estimate_sees(seed, flips, is_deep):
    rng = np.random.default_rng(seed)
    table = np.tile(np.repeat([3.0, 3.8, 6, 6], 600) + rng.normal(0, 0.05, 2400), (len(Stage), 1))
    table[: Stage.FINER, 600:1200] = rng.normal(6.4, 0.05, 600)
    table[Stage.FINER :, flips] = -0.5
    search = ScriptedSearch(table, is_deep)
    assert list(screen(search, rng)) == []
    assert (search.lowest_margin < 0) == bool(flips)
    assert len(search.scored(Stage.FULL)) < 70 and len(search.scored(Stage.FINER)) < 250


@pytest.mark.parametrize("foreseen_by", [[Stage.ROUGH], [Stage.ROUGH, Stage.ESTIMATE]])
def test_a_screen_follows_up_every_edit_that_an_estimate_calls_a_flip(foreseen_by):
    """Many false alarms of the first estimates rank above the one true flip."""
    rng = np.random.default_rng(0)
    table = np.tile(rng.normal(3, 0.05, 2400), (len(Stage), 1))
    table[foreseen_by, :900], table[foreseen_by, 899] = -1, -0.2
    table[Stage.FINER :, 899] = -0.5
    search = ScriptedSearch(table, is_deep=False)
    assert list(screen(search, rng)) == []
    assert search.lowest_margin == -0.5 and len(search.scored(Stage.FULL)) < 70


def test_a_function_is_sent_every_neighbour_but_those_of_protected_words():
    def sent(**settings):
        model, settings = (
            counting(lambda texts: ["good"] * len(texts)),
            {"alphabet": ALPHABET, **settings},
        )
        subvert.attack(
            model,
            ["so it is"],
            attack="exhaustive",
            settings={"exhaustive": settings},
            check_meaning=False,
        )
        return {text for batch in model.batches for text in batch} - {"so it is"}

    assert sent() == neighbours("so it is")
    assert sent(swaps=True) - sent() == {"os it is", "so ti is", "so it si"}
    assert all(text.endswith("is") for text in sent(protect_words="is"))


def exhaust(model, rows, **options):
    options = {"attack": "exhaustive", "check_meaning": False, "quiet": True} | options
    return subvert.attack(model, rows, **options).outcomes


def sent_for(text):
    model = counting(lambda texts: ["good"] * len(texts))
    exhaust(model, [text])
    return {each for batch in model.batches for each in batch}


def test_by_default_it_writes_all_printable_ascii_and_one_of_each_odd_kind():
    alphabet = string.printable[:95] + "é😀\u200b"
    assert sent_for("so\n bad!") == {"so\n bad!", *neighbours("so\n bad!", alphabet)}


@pytest.mark.parametrize("text", ["यह फिल्म बहुत अच्छी है", "หนังเรื่องนี้ดีมาก", "cafe\u0301 noir", "фильм"])
def test_letters_with_marks_and_the_marks_are_edited_too(text):
    assert sent_for(text) >= neighbours(text, f"*a{text[0]}")


def test_an_emoji_of_several_parts_stays_whole():
    sent = sent_for("ok 👩\u200d🚀")
    assert "ok *👩\u200d🚀" in sent and all("👩\u200d🚀" in text for text in sent)


def redactor(pattern):
    def spans(texts):
        return [[(*found.span(1), "SECRET") for found in re.finditer(pattern, t)] for t in texts]

    return spans


@pytest.mark.parametrize(
    "rows",
    [
        [{"text": "call 555019901 now", "label": [(5, 14, "SECRET")]}],
        [{"tokens": ["call", "555019901", "now"], "tags": ["O", "B-SECRET", "O"]}],
    ],
)
def test_a_space_inside_an_entity_can_make_it_leak(rows):
    (leaked,) = exhaust(redactor(r"(\S{7,})"), rows, leak=True)["adversarial_text"]
    assert leaked.count(" ") == 3 and leaked.startswith("call 5")


def test_an_edit_of_an_entitys_context_can_make_it_leak():
    rows = [{"text": "ask Anna", "label": [(4, 8, "SECRET")]}]
    letters = {"exhaustive": {"alphabet": "xy"}}
    (leaked,) = exhaust(redactor(r"ask (\S+)"), rows, leak=True, settings=letters)[
        "adversarial_text"
    ]
    assert leaked.endswith("Anna") and not leaked.startswith("ask ")


def test_a_check_that_is_cut_short_verifies_nothing():
    def verified(**options):
        return exhaust(lambda texts: ["good"] * len(texts), ["so it is"], **options)["verified"]

    assert verified().item() == "exact"
    assert verified(max_queries=900).isna().all()
    assert verified(settings={"exhaustive": {"max_characters": 3}}).isna().all()
