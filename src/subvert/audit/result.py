"""The result of `subvert.attack`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from subvert.audit.files import Run
from subvert.audit.report import opening_html, report_page
from subvert.audit.summary import Summary
from subvert.reporting import rates
from subvert.storage.frames import with_whole_texts


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """One model's audit. With several attacks, the rates and examples are of their worst case."""

    compact_outcomes: pd.DataFrame  # as `read_frame` gives them
    figures: Summary
    runs: Sequence[Run]
    noise: pd.DataFrame | None = None  # the rows of metrics/noise.parquet

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """Give the rows of outcomes.parquet."""
        return with_whole_texts(self.compact_outcomes)

    @cached_property
    def html(self) -> str:
        """Give the text of report.html."""
        return report_page(self.runs, self.figures)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Give the figures as the mapping that summary.json holds."""
        return self.figures.plain()

    @property
    def overall(self) -> Run:
        """Give the run of the only attack, or the worst case over several."""
        return self.runs[-1]

    @property
    def clean_accuracy(self) -> rates.Rate:
        return self.figures.clean_accuracy

    @property
    def accuracy_under_attack(self) -> rates.Rate:
        return self.figures.accuracy_under_attack

    @property
    def is_upper_bound(self) -> bool:
        """Say whether the accuracy under attack counts survivors that are not verified."""
        verified = rates.survivors(self.overall.attacked.outcomes)["verified"]
        if self.figures.one_edit_accuracy.rules is None:  # the attack made several edits
            return not verified.empty
        return bool(verified.isna().any())

    @property
    def success_rate(self) -> rates.Rate:
        return self.figures.success

    @property
    def examples(self) -> pd.DataFrame:
        """List the successes, with the meaning check's verdict."""
        return with_whole_texts(self.overall.successes)

    @property
    def has_result(self) -> bool:
        """Say whether there is a result. If errors ended every search, there is none."""
        return rates.has_result(self.overall.outcomes)

    def _repr_html_(self) -> str:
        """Show the report's opening in a notebook."""
        return opening_html(self.runs, self.figures)

    def __repr__(self) -> str:
        bound = "at most " if self.is_upper_bound else ""
        return (
            f"Audit(clean accuracy {self.clean_accuracy}, under attack {bound}"
            f"{self.accuracy_under_attack}, {self.figures.errors} errors, "
            f"{self.figures.untried} not attacked)"
        )
