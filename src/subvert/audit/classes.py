"""The classes, weakest first, by a figure that tells them apart."""

from typing import Any

import pandas as pd

from subvert.records import Status
from subvert.reporting import rates
from subvert.reporting.rates import Rate

_FEW = 0.1  # of the targets. With fewer survivors, most classes have none


def ranked_classes(outcomes: pd.DataFrame) -> dict[str, Any]:
    """Where an attack breaks nearly all, the figure is what its smallest successes leave."""
    rows = outcomes.dropna(subset="label")
    holds, edits = rows["status"] == Status.FAILED.value, None
    distances = rows["edit_distance"].dropna()
    if holds.mean() < _FEW and distances.nunique() > 1:
        half = len(rates.first_right(rows)) / 2
        limits = sorted(distances.unique())[:-1]
        edits = int(min(limits, key=lambda limit: abs((distances <= limit).sum() - half)))
        holds |= rows["edit_distance"] > edits
    was_wrong = rows["status"] == Status.ALREADY_WRONG.value
    wrong = rows["adversarial_prediction"].where(~was_wrong, rows["prediction"])
    classes = []
    for label, own in rows.groupby("label"):
        takers = wrong[own.index].dropna().value_counts()
        taker = min(takers.index[takers == takers.max()], default=None)
        classes.append(
            {
                "label": label,
                "accuracy": Rate(int(holds[own.index].sum()), len(own)).plain(),
                "errors_go_to": taker,
                "of_its_errors": Rate(int(takers.get(taker, 0)), int(takers.sum())).plain(),
            }
        )
    # By the interval's top, so that a class of two rows does not lead by chance.
    classes.sort(key=lambda each: (each["accuracy"]["high"], each["label"]))
    return {"within_edits": edits, "ranking": classes}
