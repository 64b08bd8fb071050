"""How often the gate passes a worse model, and fails an equal one, on simulated answers."""

from collections import Counter
from itertools import product
from typing import NamedTuple

import harness
import numpy as np
import pandas as pd

from subvert.gating.checks import Answers, make_checks
from subvert.gating.rules import (
    EARLY_LOOKS,
    Decision,
    Results,
    against_baseline,
    verified_against_floor,
)
from subvert.gating.settings import GateSettings
from subvert.gating.survivors import UnderAttack
from subvert.gating.verdict import Verdict
from subvert.tasks.marks import MarkKind

SETTINGS = GateSettings()
LOSS = 2 * SETTINGS.tolerance
CLASS_SHARES = {
    "2 classes": np.ones(2),
    "a class of 2%": np.array([49, 1]),
    "20 classes": np.ones(20),
}


class Scenario(NamedTuple):
    """A baseline and a candidate. The rates are shares of all rows."""

    clean: float = 0.85  # the baseline's accuracy
    attacked: float = 0.4
    swapped: float = 0.0  # in each figure, the candidate gains this share and loses as much
    attacked_loss: float = 0.0  # under attack, it loses this much more
    classes: str = "2 classes"


def paired_draws(
    rng: np.random.Generator, rows: int, rate: float, gain: float, loss: float
) -> tuple[np.ndarray, np.ndarray]:
    """Draw whether the baseline and the candidate get each row right."""
    place = rng.random(rows)
    return place < rate, (place >= gain + loss) & (place < rate + gain)


def answers(labels: np.ndarray, predictions: np.ndarray, survived: np.ndarray) -> Answers:
    rows, right = np.arange(len(labels)), labels == predictions
    names, said = labels.astype(str), predictions.astype(str)
    columns = {
        "kind": np.repeat([MarkKind.TARGET, MarkKind.RECALL, MarkKind.PRECISION], len(rows)),
        "row": np.tile(rows, 3),
        "label": [*[None] * len(rows), *names, *said],
        "correct": np.tile(right, 3),
        "value": np.tile(said, 3),
    }
    marks = pd.DataFrame(columns | {"failed": False, "token_start": 0, "sampled": True})
    return Answers(
        marks,
        UnderAttack(
            Results(rows, survived, survived, survived),
            names,
            right & ~survived,
            np.zeros_like(survived),
            rows,
        ),
    )


def decisions(scenario: Scenario, rows: int, trials: int, seed: int = 0) -> Counter[Decision]:
    rng, found = np.random.default_rng(seed), Counter[Decision]()
    shares = CLASS_SHARES[scenario.classes] / CLASS_SHARES[scenario.classes].sum()
    for _ in range(trials):
        labels = rng.choice(len(shares), rows, p=shares)
        wrong = (labels + rng.integers(1, len(shares), rows)) % len(shares)
        clean = paired_draws(rng, rows, scenario.clean, scenario.swapped, 0.0)
        held = paired_draws(rng, rows, scenario.attacked, scenario.swapped, scenario.attacked_loss)
        old, new = (
            answers(labels, np.where(right, labels, wrong), survived)
            for right, survived in zip(clean, held, strict=True)
        )
        found[Verdict(make_checks(new, old, SETTINGS), []).decision] += 1
    return found


def passes_of_a_loss(rate: float, swapped: float, rows: int, trials: int, seed: int) -> float:
    """Simulate the check of the figure that fell. The gate passes only if that check does."""
    rng, passed = np.random.default_rng(seed), 0
    for _ in range(trials):
        old, new = (
            Results(np.arange(rows), right, right, right)
            for right in paired_draws(rng, rows, rate, swapped, LOSS)
        )
        passed += against_baseline(old, new, SETTINGS.tolerance, np.arange(rows)) is Decision.PASS
    return passed / trials


def passes_of_a_floor(floor: float, rows: int, trials: int, seed: int) -> float:
    """Simulate a model that is just under the floor, and that a search alone never breaks.

    Verification stops at each early look, where its other targets still seem to survive.
    """
    rng, places, passed = np.random.default_rng(seed), np.arange(rows), 0
    stops = [size for size in EARLY_LOOKS if size < rows] + [rows]
    for _ in range(trials):
        robust = rng.random(rows) < floor - 1e-9
        stages = ((robust & (places < stop), robust | (places >= stop)) for stop in stops)
        looks = (Results(places, left, proven, left) for proven, left in stages)
        passed += any(
            verified_against_floor(look, floor, places) is Decision.PASS for look in looks
        )
    return passed / trials


def main(trials: int = 200, seed: int = 0) -> None:
    """A worse model gets four times the trials. A row's two figures are drawn independently."""
    sizes, table = (30, 100, 500), []

    def share(scenario: Scenario, rows: int, *kinds: Decision) -> list[float]:
        found = decisions(scenario, rows, trials, seed)
        return [found[kind] / trials for kind in kinds]

    worse = [*product((0.25, 0.6, 0.9), (0.0, 0.02, 0.1))]
    worst = (max(passes_of_a_loss(*each, n, 4 * trials, seed) for each in worse) for n in sizes)
    table.append([f"{100 * LOSS:g} points worse: passes, at most", *(f"{p:.1%}" for p in worst)])
    worst = (max(passes_of_a_floor(f, n, 4 * trials, seed) for f in (0.2, 0.5)) for n in sizes)
    table.append(["Just under a floor: passes, at most", *(f"{p:.1%}" for p in worst)])
    equal = [Scenario(swapped=0.01)]
    equal += [Scenario(swapped=0.05, classes=classes) for classes in CLASS_SHARES]
    for each in equal:
        name = f"Equal, differs on {2 * each.swapped:.0%}, {each.classes}: passes / regression"
        cells = (share(each, n, Decision.PASS, Decision.REGRESSION) for n in sizes)
        table.append([name, *(f"{passes:.1%} / {fails:.1%}" for passes, fails in cells)])
    harness.report("The gate's errors", ["Candidate", *(f"{n} rows" for n in sizes)], table)
