"""Hiding a network's scores changes no prediction, so it changes no gate's verdict."""

import pytest
import tiny
from heads import outputs, with_head

import subvert as api

LABELS = ("negative", "positive")
ROWS = [(example.text, example.label) for example in tiny.examples("text", 20)]
OPTIONS = {"settings": {"scalpel": {"alphabet": "x", "first_tries": 1, "tries": 1}}, "quiet": True}


def network(zoo, scale=1.0):
    return with_head(zoo, {"negative": (0, 0), "positive": (scale, 0)})


def rounded(zoo):
    model = network(zoo)

    def scores(texts):
        best = outputs(model, texts).argmax(-1).tolist()
        return [{name: float(name == LABELS[index]) for name in LABELS} for index in best]

    return scores


@pytest.fixture(scope="module")
def truth(zoo):
    audit = api.attack(
        network(zoo), ROWS, max_edits=1, verify="exact", check_meaning=False, noise=False, **OPTIONS
    )
    return audit.accuracy_under_attack


@pytest.mark.parametrize(
    "masked", [lambda zoo: network(zoo, 1e-6), rounded], ids=["scaled", "rounded"]
)
def test_a_masked_network_clears_no_floor_that_the_truth_fails(zoo, truth, masked):
    assert 0 < truth.count < truth.total
    assert not api.gate(masked(zoo), ROWS, min_accuracy_under_attack=truth.value, **OPTIONS)
    verdict = api.gate(masked(zoo), ROWS, baseline=network(zoo), tolerance=0.15, **OPTIONS)
    assert verdict and verdict.checks[1].candidate == truth
    assert verdict.checks[1].one_edit.basis == "exact"
