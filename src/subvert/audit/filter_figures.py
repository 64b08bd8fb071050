"""The figures of a filter's audit: recall and false alarms, clean and under each threat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from subvert.audit.files import Run, SideResults, one_edit_accuracy
from subvert.audit.metadata import AuditMetadata
from subvert.records import Status
from subvert.reporting import rates
from subvert.reporting.filter_rates import FilterRates, rates_by_kind, recall_and_false_alarms
from subvert.reporting.rates import Rate

_THRESHOLDS_DRAWN = 100


@dataclass(frozen=True)
class AtThreshold:
    threshold: float
    recall: float
    false_alarms: float | None


@dataclass(frozen=True)
class FilterFigures:
    positive: str
    threshold: float | None  # None if a text is flagged when the label is the model's choice
    false_alarm_rate: float | None  # for which the threshold was chosen
    recall: Rate
    false_alarms: Rate
    recall_under_attack: Rate
    recall_is_upper_bound: bool  # some survivors of the attack are not verified
    false_alarms_after_a_slip: Rate | None  # a lower bound. None if no slip was tried
    noise: FilterRates | None
    disguises: Sequence[FilterRates]
    by_threshold: Sequence[AtThreshold]  # on the clean texts


def filter_figures(whole: Run, metadata: AuditMetadata, side: SideResults) -> FilterFigures | None:
    """Compute the figures from an audit's last run, or return None if it is not a filter's."""
    outcomes, positive = whole.outcomes, metadata.victim.positive
    if not metadata.survey.is_filter or positive is None:
        return None
    recall, false_alarms = recall_and_false_alarms(outcomes, positive)
    held = rates.accuracy_under_attack(whole.attacked.outcomes)
    is_verified = one_edit_accuracy(whole, metadata).is_verified
    harmless, after_a_slip = outcomes[outcomes["label"] != positive], None
    if harmless["edited_texts"].any():
        slipped = rates.count_status(harmless, Status.SUCCESS)
        after_a_slip = Rate(false_alarms.count + slipped, false_alarms.total)
    return FilterFigures(
        positive=positive,
        threshold=metadata.victim.threshold,
        false_alarm_rate=metadata.survey.changed_settings.get("false_alarm_rate"),
        recall=recall,
        false_alarms=false_alarms,
        recall_under_attack=held,
        recall_is_upper_bound=bool(held.count) and not is_verified,
        false_alarms_after_a_slip=after_a_slip,
        noise=None if side.noise is None else rates_by_kind(side.noise, positive)[0],
        disguises=[] if side.disguises is None else rates_by_kind(side.disguises, positive),
        by_threshold=[] if side.scores is None else _by_threshold(side.scores.dropna(), positive),
    )


def _by_threshold(scores: pd.DataFrame, positive: str) -> list[AtThreshold]:
    is_positive = scores["label"] == positive
    positives, harmless = scores["score"][is_positive], scores["score"][~is_positive]
    if positives.empty:
        return []
    # Each class gives its own quantiles, or the rare one would be drawn with only a few steps.
    shares = np.linspace(0, 1, _THRESHOLDS_DRAWN // 2)
    steps = [each.quantile(shares, "nearest") for each in (positives, harmless) if len(each)]
    steps.append(harmless.nlargest(len(shares)))
    return [
        AtThreshold(
            float(step),
            float((positives >= step).mean()),
            float((harmless >= step).mean()) if len(harmless) else None,
        )
        for step in np.unique(np.concatenate(steps))
    ]
