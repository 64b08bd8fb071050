"""A label that is matched by its number gets a caveat, unless something bears that out."""

import pytest

from subvert.data.examples import Corpus
from subvert.data.labels import with_model_labels
from subvert.data.tagging import check_labels
from subvert.jobs.matching import order_caveats
from subvert.records import NO_LABEL, Example, Task

MOODS, MANY = ("bad", "good"), (NO_LABEL, "rude", "spam")


def corpus(labels):
    return Corpus("rows", Task.TEXT, [Example(i, "a", label) for i, label in enumerate(labels)])


@pytest.mark.parametrize(
    ("own", "labels", "given", "guessed"),
    [
        (["0", "1"], MOODS, {"0": "good"}, "('1=good')"),
        (["0", "1"], MOODS, {"0": "good", "1": "bad"}, None),
        (["0|1", "1"], MANY, {}, "1=spam"),
        (["1|0", "0|0"], MANY, {}, "1|0=rude"),
        (["Rude; spam", NO_LABEL], MANY, {}, None),
    ],
)
def test_a_match_by_number_that_no_answer_checks(own, labels, given, guessed):
    caveats = with_model_labels(corpus(own), labels, "m", given).caveats
    assert [guessed in caveat for caveat in caveats] == [True] * bool(guessed)


def test_the_preflight_names_a_match_by_number():
    assert "0=bad" in check_labels(corpus("01"), MOODS, "m").caveats[0]
    assert not check_labels(corpus("01"), ("LABEL_0", "LABEL_1"), "m").caveats
    assert not check_labels(corpus(["BAD"]), MOODS, "m").caveats


@pytest.mark.parametrize(("right", "wrong", "doubted"), [(2, 0, 1), (10, 9, 1), (18, 2, 0)])
def test_enough_right_answers_settle_the_order(right, wrong, doubted):
    answers = [("0", "bad")] * right + [("1", "bad")] * wrong
    assert len(order_caveats(answers, MOODS, {"0": "bad", "1": "good"})) == doubted
