"""Read a filter's scores, and choose its threshold for a rate of false alarms."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from scipy.special import expit

from subvert.errors import InputError, ModelError
from subvert.models.decision import DEFAULT_THRESHOLD, Scale
from subvert.models.victims.victim import Victim
from subvert.records import GoalSpec, Target
from subvert.scheduling.scheduler import Search
from subvert.storage.cache import digest

_MAX_ALARMS = 50  # Rows that hold this many false alarms are enough to choose a threshold.


def flag_scores(victim: Victim, targets: Sequence[Target]) -> list[float] | None:
    """Give each text the number that is held against the threshold, or NaN if the victim fails.

    Return None for a victim that has no such number, such as a function that gives only labels.
    """
    decision = victim.decision
    if decision is None or (decision.scale is Scale.RAW and decision.threshold is None):
        return None

    def lead(target: Target) -> Search[float]:
        goal = victim.goal(replace(target, label=victim.positive, aim=GoalSpec()))
        try:
            return (yield from victim.scores(goal, [target.text]))[0].margin
        except Exception as error:
            if not victim.is_own_failure(error):
                raise
            return math.nan

    # At this threshold the lead is the raw score, or else the log-odds of the probability.
    victim.set_threshold(0.0 if decision.scale is Scale.RAW else DEFAULT_THRESHOLD)
    try:
        leads = list(victim.runtime.scheduler().in_order(map(lead, targets)))
    finally:
        victim.decision = decision
    return leads if decision.scale is Scale.RAW else expit(leads).tolist()


def rows_for_the_threshold(harmless: Sequence[Target], rate: float, seed: int) -> list[Target]:
    """Set half of the harmless rows aside. The choice is the same for every model.

    Copies of a text stay together, so that none both chooses the threshold and judges it.
    """
    keys = {target: digest(seed, target.text, target.context) for target in harmless}
    distinct, fewest = sorted(set(keys.values())), 2 * math.ceil(1 / rate)
    if len(distinct) < fewest:
        raise InputError(
            f"A false-alarm rate of {rate:g} needs at least {fewest:,} different harmless texts, "
            f"half of them to choose the threshold. There are {len(distinct):,}. Add rows, raise "
            "the rate, or give --threshold instead."
        )
    chosen = set(distinct[: min(len(distinct) // 2, math.ceil(_MAX_ALARMS / rate))])
    return [target for target in harmless if keys[target] in chosen]


def choose_threshold(victim: Victim, harmless: Sequence[Target], rate: float) -> float:
    """Find a threshold that flags as many of these texts as the rate allows."""
    scores = flag_scores(victim, harmless)
    if scores is None or any(map(math.isnan, scores)):
        raise ModelError(f"{victim.name} gave no score to some texts, so no threshold was chosen.")
    passed = sorted(scores, reverse=True)[math.floor(rate * len(scores) + 1e-9)]
    is_raw = victim.decision is not None and victim.decision.scale is Scale.RAW
    ceiling = passed + 1e-3 * max(1, abs(passed)) if is_raw else 1.0
    flagged = min((score for score in scores if score > passed), default=ceiling)
    if passed >= flagged:
        raise InputError(
            f"{victim.name} gives its highest possible score to more than {rate:.2%} of the "
            "harmless texts, so no threshold has so few false alarms. Raise --false-alarm-rate."
        )
    middle, slack = (passed + flagged) / 2, (flagged - passed) / 4
    return next(short for short in _roundings(middle) if abs(short - middle) <= slack)


def _roundings(number: float) -> Iterator[float]:
    """Round to more and more digits, so that the threshold is a number that people can copy."""
    return (float(f"{number:.{digits}g}") for digits in range(1, 18))
