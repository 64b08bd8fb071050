"""Each goal, checked against transformers' own outputs."""

import pandas as pd
import pytest
import tiny
from heads import outputs, with_head

import subvert

ROWS = [(example.text, example.label) for example in tiny.examples("text", 10, seed=3)]
BAD = [text for text, label in ROWS if label == "negative"]
TONES = {"cold": (-1, 0), "icy": (-1, -3), "warm": (1, 0)}
MULTI = "multi_label_classification"


def attack(model, rows, **options):
    return subvert.attack(model, rows, check_meaning=False, **{"max_queries": 40, **options})


def test_a_chosen_label_must_be_reached_and_not_just_any_other(zoo):
    model = with_head(zoo, {"negative": (-1, 0), "unsure": (0, -1), "positive": (1, 0)})
    anywhere, aimed = attack(model, ROWS, from_label="NEGATIVE"), attack(model, ROWS, to_label=2)
    assert list(anywhere.outcomes["text"]) == list(aimed.outcomes["text"]) == BAD
    assert set(outputs(model, aimed.examples["adversarial_text"]).argmax(1).tolist()) == {2}
    assert len(attack(model, ROWS, from_label="negative", limit=3).outcomes) == 3
    # No text makes `unsure` the best, so flips to `positive` must not count.
    assert attack(model, ROWS, to_label="unsure").success_rate.count == 0


def test_only_entities_of_a_chosen_type_are_attacked(zoo):
    rows = [{"tokens": e.tokens, "tags": e.tags} for e in tiny.examples("tagging", 3)]
    audit = attack(zoo.trained("bert", "tagging"), rows, from_label="loc", max_queries=5)
    assert list(audit.outcomes["label"]) == ["LOC"] * 3


@pytest.mark.parametrize("threshold", [None, 0.9])
def test_a_single_logit_is_held_against_a_stated_threshold(zoo, threshold):
    model = with_head(zoo, {"praise": (1, 0)})
    audit = attack(model, [(t, int(label == "positive")) for t, label in ROWS], threshold=threshold)
    assert audit.clean_accuracy.value == 1
    assert f"threshold {threshold or 0.5}" in audit.summary["data"]["goal"]
    above = outputs(model, audit.examples["adversarial_text"]).sigmoid()[:, 0] > (threshold or 0.5)
    assert above.tolist() == list(audit.examples["label"] == "not praise") != []


@pytest.mark.parametrize("as_function", [False, True])
def test_multi_label_outputs_stand_alone_and_one_or_all_must_fall(zoo, as_function):
    model = with_head(zoo, TONES, MULTI)
    victim, options = model, {}
    if as_function:
        options = {"labels": ["cold", "icy", "warm"], "threshold": 0.5, "attack": "charmer"}
        options["settings"] = {"charmer": zoo.quick_settings("charmer")}
        victim = lambda texts: outputs(model, texts).sigmoid()  # noqa: E731
    rows = [(text, "cold, Icy") for text in BAD]
    one, both = (attack(victim, rows, drop=drop, **options).examples for drop in ("one", "all"))
    assert set(one["prediction"]) == {"cold|icy"}
    assert (outputs(model, one["adversarial_text"])[:, 1] < 0).all()
    assert len(both) and (outputs(model, both["adversarial_text"])[:, :2] < 0).all()

    risen = attack(victim, rows, to_label="warm", **options).examples
    assert len(risen) and (outputs(model, risen["adversarial_text"])[:, 2] > 0).all()


@pytest.mark.parametrize(
    "labels",
    [
        {"labels": [["cold", "icy"], ["warm"], []]},
        {"label": ["icy;COLD", "warm", ""]},
        {"labels": [[1, 1, 0], [0, 0, 1], [0, 0, 0]]},
        {"labels": ["[0, 1]", "[2]", "[]"]},
        {"Cold": [1, 0, 0], "icy": [True, False, False], "warm": [0, 1.0, None]},
    ],
)
def test_sets_of_labels_as_people_write_them(zoo, labels):
    model = with_head(zoo, TONES, MULTI)
    audit = attack(model, pd.DataFrame({"text": list("abc"), **labels}), max_queries=0)
    assert list(audit.outcomes["label"]) == ["cold|icy", "warm", "(none)"]


@pytest.mark.parametrize(
    ("head", "kind", "options", "message"),
    [
        ({"score": (1, 0)}, "regression", {}, "with --threshold"),
        ({"score": (1, 0)}, None, {"threshold": 1.5}, "is a probability"),
        (None, None, {"threshold": 0.7}, "--positive"),
        (None, None, {"drop": "all"}, "remove --drop"),
        (None, None, {"to_label": "nice"}, "has no label 'nice'"),
        (None, None, {"to_label": "positive", "from_label": 1}, "both name 'positive'"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(zoo, head, kind, options, message):
    model = with_head(zoo, head, kind) if head else zoo.trained("bert", "text")
    with pytest.raises(subvert.InputError, match=message):
        attack(model, ROWS, **options)


@pytest.mark.parametrize(("drop", "broken"), [("one", 1), ("all", 0)])
def test_a_label_that_cannot_fall_holds_a_text_only_if_all_must(zoo, drop, broken):
    model = with_head(zoo, {"cold": (-1, 0), "always": (0, 4), "never": (0, -5)}, MULTI)
    audit = attack(model, [(BAD[0], "cold|always")], drop=drop)
    assert (audit.clean_accuracy.count, audit.success_rate.count) == (1, broken)
