"""A label that is matched by its number gets a caveat, unless something bears that out."""

import pytest

from subvert.data.corpus import Corpus
from subvert.records import NO_LABEL, Example, Task
from subvert.tasks.catalogue import ONE_LABEL
from subvert.tasks.labels import by_order_caveats, with_model_labels
from subvert.tasks.mixups import order_caveats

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


def test_a_match_by_number_is_named_before_any_model_is_asked():
    def caveats(own, labels):
        return by_order_caveats(ONE_LABEL.match(corpus(own), labels, "m", {}).mapping)

    assert "0=bad" in caveats("01", MOODS)[0]
    assert not caveats("01", ("LABEL_0", "LABEL_1")) and not caveats(["BAD"], MOODS)


@pytest.mark.parametrize(("right", "wrong", "doubted"), [(2, 0, 1), (10, 9, 1), (18, 2, 0)])
def test_enough_right_answers_settle_the_order(right, wrong, doubted):
    answers = [("0", "bad")] * right + [("1", "bad")] * wrong
    assert len(order_caveats(answers, MOODS, {"0": "bad", "1": "good"})) == doubted
