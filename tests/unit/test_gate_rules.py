"""The gate's statistics keep their error rates, on simulated answers."""

import importlib
from bisect import bisect

import numpy as np
import pytest
from commands import ROOT
from scipy.stats import binom

from subvert.gating import rules
from subvert.reporting.change import Change, rate_of, rows_to_rule_out


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("gate_errors")


def results(right, rows=None):
    right = np.asarray(right, bool)
    return rules.Results(np.arange(len(right)) if rows is None else rows, right, right, right)


@pytest.mark.parametrize("size", [30, 100, 500])
def test_a_loss_of_twice_the_tolerance_passes_at_most_once_in_forty(size):
    """The chance is summed over the results that pass, so it has no sampling error."""

    def passes(gained, lost):
        counts = [gained, lost, size - gained - lost]
        old, new = (results(np.repeat(right, counts)) for right in ([0, 1, 1], [1, 0, 1]))
        return rules.against_baseline(old, new, 0.05) == "pass"

    gains = np.arange(size // 3)
    failing = [bisect(range(size // 2), False, key=lambda n, g=g: not passes(g, n)) for g in gains]
    assert failing[-1] > 0
    for gain in (0, 0.02, 0.05, 0.1):
        given_gains = binom.cdf(np.subtract(failing, 1), size - gains, (gain + 0.1) / (1 - gain))
        assert binom.pmf(gains, size, gain) @ given_gains + binom.sf(gains[-1], size, gain) < 0.025


def test_the_whole_gate_passes_equal_models_and_not_worse_ones(simulation):
    scenario, decisions = simulation.Scenario, simulation.decisions
    assert decisions(scenario(), 100, 5) == {"pass": 5}
    assert decisions(scenario(attacked_loss=0.1, swapped=0.02), 100, 20)["pass"] == 0
    many = decisions(scenario(swapped=0.02, classes="20 classes"), 500, 20)
    assert many["pass"] >= 17 and many["regression"] == 0


@pytest.mark.parametrize("floor", [0.05, 0.2, 0.5, 0.9])
def test_all_looks_together_pass_a_floor_that_is_not_met_at_most_once_in_forty(floor):
    """Add up each look's exact chance, from the fewest proven survivors with which it passes."""
    places, total = np.arange(300), 0
    for size in (*(size for size in rules.EARLY_LOOKS if size < 300), 300):

        def passes(count, size=size):
            # They come last in the sample, where the earlier looks see the fewest of them.
            proven = (size - count <= places) & (places < size)
            left = proven | (places >= size)
            look = rules.Results(places, left, proven, left)
            return rules.verified_against_floor(look, floor, places) == "pass"

        total += binom.sf(bisect(range(size + 1), False, key=passes) - 1, size, floor)
    assert 0.005 < total < 0.025


def test_the_advised_number_of_rows_is_the_fewest_that_pass():
    fewest = rows_to_rule_out(0.05)
    same = (results([1] * size) for size in (fewest - 1, fewest))
    assert [rules.against_baseline(r, r, 0.05) for r in same] == ["inconclusive", "pass"]


def test_targets_that_fail_together_count_as_one_row():
    right = np.arange(40) < 30
    together = rate_of(right.repeat(5), np.arange(40).repeat(5))
    assert together.interval == pytest.approx(rate_of(right, np.arange(40)).interval)


def test_a_harm_that_one_class_in_many_shows_by_chance_is_no_regression():
    harmed, mixed = Change.between([1] * 20, [0] * 6 + [1] * 14), Change.between([0, 1], [1, 0])
    assert rules.classes_against_baseline([harmed], 0.05) == ["regression"]
    assert rules.classes_against_baseline([harmed, *[mixed] * 4], 0.05)[0] == "inconclusive"
