"""Inputs of the kinds that break attack tools, through the public API."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import tiny
from goals import goal_for
from heads import counting, likes_lovely
from openpyxl import load_workbook
from toy_files import write_rows

import subvert
from subvert.lexicon.vectors import Vectors
from subvert.records import Edit, Target
from subvert.text import apply_edits, count_changed_words, edits_between

CHARACTER_ATTACKS = ["scalpel", "charmer", "cwba", "deepwordbug", "zeroe"]


def attack(model, rows, **options):
    return subvert.attack(
        model, rows, **{"check_meaning": False, "quiet": True, "max_queries": 200, **options}
    )


def with_attacks(zoo, names):
    return {"attack": names, "settings": {name: zoo.quick_settings(name) for name in names}}


def edits_of(outcome):
    return [Edit(**edit) for edit in outcome.edits]


@pytest.mark.exhaustive
@pytest.mark.parametrize("family", ["bert", "roberta", "albert"])
def test_nothing_changes_outside_the_edits_and_no_marker_leaks(zoo, family):
    texts = ["The U.K. soup (v2.1) isn't  lovely £9.99\u00a0!", "## Menu Ġ lovely soup, ▁slow."]
    texts += ["An unwatchably dreary sequel", "awful 👩\u200d🍳 4 × 5"]
    texts += [f"The soup  is {word}\u00a0!" for word in ("lovely", "awful")]
    options = with_attacks(zoo, [*CHARACTER_ATTACKS, "bert-attack", "bae"])
    options["settings"]["bert-attack"] = {"masked_lm": zoo.base("roberta")}
    audit = attack(zoo.trained(family, "text"), texts, **options)
    found = audit.outcomes.dropna(subset="adversarial_text")
    assert audit.summary["errors"] == 0 and len(found) > 0
    for outcome in found.itertuples():
        assert apply_edits(texts[outcome.row], edits_of(outcome)) == outcome.adversarial_text
        for mark in ("Ġ", "▁", "##"):
            assert outcome.adversarial_text.count(mark) <= outcome.text.count(mark)
        left = outcome.adversarial_text
        assert "👩\u200d🍳" in left or not set("👩\u200d🍳") & set(left)


def test_unlabelled_rows_are_outside_every_rate():
    rows = [("lovely tea.", 1), ("A chair.", -1), ("Cold toast.", 0)]
    audit = attack(likes_lovely, rows, attack="deepwordbug")
    assert list(audit.outcomes["reason"].fillna("")) == ["", "unlabelled", "the search ended"]
    assert (audit.clean_accuracy.total, audit.accuracy_under_attack.total) == (2, 2)


def test_a_long_text_keeps_its_tail_and_crashes_no_model(zoo):
    text = "The soup is awful. " * 200 + "The room is filthy."
    metrics = {"similarity": zoo.base("bert"), "perplexity": zoo.language_model()}
    options = with_attacks(zoo, ["bert-attack"]) | {"attack": ["deepwordbug", "bert-attack"]}
    options["settings"]["metrics"] = metrics | {"meaning": {"model": zoo.entailment_model()}}
    audit = attack(zoo.trained("bert", "text"), [text], **options)
    assert (audit.summary["truncated"], audit.summary["errors"]) == (1, 0)
    assert audit.examples["adversarial_text"].item().endswith(text[-3000:])


def test_empty_and_tiny_texts_give_one_result_each_and_no_false_figure(zoo):
    texts = ["", "  ", "\u200b", "?!?!", "~~~~ ~~~~ dull", "meh", "I"]
    outcomes = attack(zoo.trained("bert", "text"), texts, max_queries=20).outcomes
    assert list(outcomes["text"]) == texts and "error" not in set(outcomes["status"])
    assert list(outcomes["reason"][:3]) == ["nothing to edit"] * 3
    none = attack(likes_lovely, [("lovely", "bad")], metric="words_changed")
    figures = none.summary["attacks"]["scalpel"]
    assert {figures[key]["value"] for key in ("success", "edit_distance", "words_changed")} == {
        None
    }
    assert "n/a" in none.html and "nan" not in none.html.partition("<body>")[2].lower()


def test_text_with_no_spaces_is_attacked_and_counted_by_character():
    def function(texts):
        return [{"good": 0.9 if "好吃" in text else 0.1, "bad": 0.5} for text in texts]

    audit = attack(
        function, ["这家店的面很好吃"], attack="charmer", metric="words_changed", max_queries=None
    )
    assert audit.summary["attacks"]["charmer"]["words_changed"]["value"] == 1 / 8


@pytest.mark.parametrize("family", [*tiny.FAMILIES, "deberta-v2"])
def test_an_entity_has_the_same_span_in_every_family_and_keeps_its_tokens(zoo, family):
    tokens = ("Trains", "stop", "at", "Elm", "Junction")
    target = Target(0, " ".join(tokens), "LOC", tokens=tokens, token_start=3, token_end=5)
    assert goal_for(target, zoo.load(family, "tagging").labels).focus == (15, 27)
    rows = [{"tokens": ["Anna", "left", "Elm", "Junction"], "tags": "B-PER O B-LOC I-LOC"}]
    found = attack(zoo.trained(family, "tagging"), rows, from_label="LOC").examples
    assert found["adversarial_text"].item().split(" ")[:2] == ["Anna", "left"]
    assert len(found["adversarial_text"].item().split(" ")) == 4


def test_one_split_word_is_one_word_and_one_edit():
    before, after = "superb cast and a tight plot", "sup erb cast and a tight plot"
    edits = edits_between(before, after)
    assert (count_changed_words(before, edits), edits) == ((1, 6), [Edit(3, 3, " ")])


def test_the_denominators_are_printed(capsys):
    rows = [("dull", "good")] * 2 + [("lovely", "good")] * 6 + [("dull", "bad")] * 2
    audit = attack(likes_lovely, rows, quiet=False)
    assert "Clean accuracy: 80.0% (8/10)" in capsys.readouterr().err
    assert str(audit.accuracy_under_attack).startswith("20.0% (2/10)")
    assert str(audit.success_rate).startswith("75.0% (6/8)")


@pytest.mark.parametrize(("share", "status"), [(0.2, "failed"), (0.25, "success")])
def test_a_cap_on_words_is_measured_against_the_original(share, status):
    def function(texts):
        return [[0.1, 0.4 * (("bright" in text) + ("good" in text))] for text in texts]

    text = "The bright little cafe serves really good coffee daily"
    assert attack(function, [text], max_words_changed=share).outcomes["status"].item() == status


@pytest.mark.parametrize(("name", "status"), [("zeroe", "failed"), ("deepwordbug", "skipped")])
@pytest.mark.parametrize("budget", [1, 2, 5])
def test_a_query_budget_matches_an_independent_count(budget, name, status):
    """DeepWordBug spends so few on ranking words, and tries no edit."""
    function = counting(lambda texts: [[0.2, 0.8]] * len(texts))
    text = "Crisp and clever writing throughout"
    (outcome,) = attack(function, [text], attack=name, max_queries=budget).outcomes.itertuples()
    assert outcome.status == status and outcome.reason.startswith(f"query budget of {budget} spent")
    assert sum(map(len, function.batches)) == outcome.forward_passes <= 1 + budget
    assert outcome.queries == budget


def test_neighbours_among_many_vectors_are_found_on_demand():
    words = ["nice", *(f"w{number}" for number in range(60_000))]
    vectors = Vectors(words, np.random.default_rng(0).normal(size=(len(words), 8)).astype("f4"))
    tracemalloc.start()
    found = [len(vectors.nearest(word, 5)) for word in words[:300]]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert set(found) == {5} and peak < 10e6


def test_memory_does_not_keep_the_searches_of_finished_rows():
    def peaks(rows):
        """At the last query, and once the report is written."""
        searching = 0

        def function(batch):
            nonlocal searching
            _, searching = tracemalloc.get_traced_memory()
            return ["same"] * len(batch)

        texts = [f"row {number} has words, and then some more of them" for number in range(rows)]
        tracemalloc.start()
        attack(function, texts, max_queries=3, searches=8)
        _, whole = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return np.array([searching, whole])

    peaks(2)
    searching, whole = (peaks(400) - peaks(100)) / 300
    assert searching < 3000 and whole < 10_000  # bytes a row: an outcome, and its copies in tables


@pytest.mark.exhaustive
def test_a_row_gets_the_same_edits_in_any_company_and_any_process(zoo, tmp_path):
    model, data = zoo.trained("bert", "text"), write_rows(tmp_path / "rows.csv", "text", 20)
    last = pd.DataFrame({"text": ["The soup is awful"], "label": ["negative"]})
    pd.concat([pd.read_csv(data), last]).to_csv(data, index=False)
    alone = attack(model, last, attack="zeroe").outcomes["adversarial_text"].item()
    for seed in ("1", "2"):
        command = [sys.executable, "-m", "subvert", "attack", model, data, "--attack", "zeroe"]
        command += ["--out", tmp_path / seed, "--no-check-meaning"]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
        outcomes = pd.read_parquet(tmp_path / seed / "outcomes.parquet")
        assert outcomes["adversarial_text"].iloc[-1] == alone != last["text"].item()


def test_a_changed_meaning_is_flagged_and_exported_as_text(zoo, tmp_path):
    def function(texts):
        return [[0.9, 0.1] if "unreliable" in text.split() else [0.1, 0.9] for text in texts]

    settings = {
        "charmer": {"alphabet": "u", "positions": 40},
        "metrics": {"meaning": {"model": zoo.entailment_model()}},
    }
    audit = attack(
        function, ["=The fix is nreliable"], attack="charmer", settings=settings, out=tmp_path
    )
    figures = audit.summary["attacks"]["charmer"]
    assert (figures["success"]["count"], figures["meaning_kept_success"]["count"]) == (1, 0)
    assert "meaning in doubt" in audit.html
    cell = load_workbook(tmp_path / "review.xlsx").active["C2"]
    assert (cell.value, cell.data_type) == ("=The fix is unreliable", "s")
