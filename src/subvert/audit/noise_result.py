"""A model under noise, as Python callers get it."""

from collections.abc import Iterator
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
        notes = [*self._conditions(), *self.summary["caveats"]]
        return noise_sheet(self.summary["losses"], title, notes)

    def _conditions(self) -> Iterator[str]:
        if goal := self.summary.get("goal"):
            yield f"What counts as a wrong answer: {goal}."
        if defences := self.summary["settings"].get("defence"):
            yield f"Defences in front of the model: {', '.join(defences)}."
        if self.summary["settings"].get("edit_premise"):
            yield "The noise is in the premise."
