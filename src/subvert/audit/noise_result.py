"""The result of `subvert.noise`, and the folder that holds it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from subvert.records import OWN_PREDICTIONS
from subvert.reporting.filter_rates import filter_sheet, rates_by_kind, recall_and_false_alarms
from subvert.reporting.markdown import ShownAsMarkdown
from subvert.reporting.noise_loss import NoiseLoss, noise_sheet
from subvert.reporting.sheet import Sheet
from subvert.storage import store
from subvert.storage.metadata import ModelRecord
from subvert.storage.output_folder import OutputFolder


@dataclass(frozen=True)
class NoiseConditions:
    """How a model was measured under noise. This is stored beside its answers."""

    data: str
    settings: Mapping[str, Any]
    goal: str
    answers_repeat: bool
    caveats: Sequence[str]


@dataclass(frozen=True, repr=False, eq=False)
class Noise(ShownAsMarkdown):
    answers: pd.DataFrame  # the rows of noise.parquet
    model: ModelRecord
    conditions: NoiseConditions
    losses: Sequence[NoiseLoss]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Give the mapping that noise.json holds."""
        figures = {"model": self.model, **vars(self.conditions), "losses": self.losses}
        if positive := self._positive:
            recall, alarms = recall_and_false_alarms(self.answers.drop_duplicates("row"), positive)
            figures["filter"] = {
                "threshold": self.model.threshold,
                "recall": recall,
                "false_alarms": alarms,
                "by_kind": rates_by_kind(self.answers, positive),
            }
        return store.stamp_of("noise summary", figures)

    @property
    def sheet(self) -> Sheet:
        title, notes = f"{self.model.name} under noise", list(self._notes())
        if self._positive:
            return filter_sheet(self.answers, self._positive, title, notes)
        return noise_sheet(self.losses, title, notes)

    @property
    def _positive(self) -> str | None:
        """Give the flagged label, unless the labels are the model's own and so show no recall."""
        return None if OWN_PREDICTIONS in self.conditions.caveats else self.model.positive

    def _notes(self) -> Iterator[str]:
        conditions = self.conditions
        yield f"What counts as a wrong answer: {conditions.goal}."
        if defences := conditions.settings.get("defence"):
            yield f"Defences in front of the model: {', '.join(defences)}."
        if conditions.settings.get("edit_premise"):
            yield "The noise is in the premise."
        yield from conditions.caveats


class NoiseFolder(OutputFolder):
    def outputs(self) -> list[Path]:
        return [self.path / f"noise.{suffix}" for suffix in ("parquet", "json", "md")]
