"""A model under noise, as Python callers get it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from subvert.reporting.markdown import ShownAsMarkdown
from subvert.reporting.noise_loss import noise_sheet
from subvert.reporting.sheet import Sheet


@dataclass(frozen=True, repr=False, eq=False)
class Noise(ShownAsMarkdown):
    answers: pd.DataFrame  # as noise.parquet
    summary: dict[str, Any]  # as noise.json

    @property
    def sheet(self) -> Sheet:
        title = f"{self.summary['model']['name']} under noise"
        return noise_sheet(self.summary["losses"], title, self.summary["caveats"])
