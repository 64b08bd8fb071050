"""An audit, as Python callers get it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from subvert.audit.files import Run
from subvert.audit.report import opening_html
from subvert.reporting import rates


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """With several attacks, the rates and examples are of the worst case over them."""

    outcomes: pd.DataFrame  # as outcomes.parquet
    summary: dict[str, Any]  # as summary.json
    html: str  # as report.html
    runs: Sequence[Run]
    noise: pd.DataFrame | None = None  # as metrics/noise.parquet

    @property
    def clean_accuracy(self) -> rates.Rate:
        return rates.clean_accuracy(self.runs[-1].outcomes)

    @property
    def accuracy_under_attack(self) -> rates.Rate:
        return rates.accuracy_under_attack(self.runs[-1].outcomes)

    @property
    def success_rate(self) -> rates.Rate:
        return rates.success_rate(self.runs[-1].outcomes)

    @property
    def examples(self) -> pd.DataFrame:
        """List the successes, with the meaning check's verdict."""
        return self.runs[-1].successes

    @property
    def has_result(self) -> bool:
        """False if errors left no target attacked to the end, as with a model that is down."""
        ended = self.success_rate.count + self.accuracy_under_attack.count
        return bool(ended) or not self.summary["errors"]

    def _repr_html_(self) -> str:
        """Show the report's opening in a notebook."""
        return opening_html(self.runs, self.summary)

    def __repr__(self) -> str:
        return (
            f"Audit(clean accuracy {self.clean_accuracy}, under attack "
            f"{self.accuracy_under_attack}, {self.summary['errors']} errors, "
            f"{self.summary['untried']} not attacked)"
        )
