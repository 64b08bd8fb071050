"""Saved outcomes with their metrics: whole, by attack, or as the worst case over attacks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from subvert.models.helper_models.names import USE
from subvert.records import ALREADY_BROKEN, QUERY_BUDGET, Status, Task
from subvert.reporting.one_edit import in_the_sample
from subvert.storage import store
from subvert.storage.frames import read_frame
from subvert.storage.metadata import StoredRecord

_SHORT_NAMES = {"all-MiniLM-L6-v2": "MiniLM", "gpt2": "GPT-2", USE: "USE"}
_SHORT_NAMES |= {f"flan-t5-{size}": f"Flan-T5 {size}" for size in ("small", "base")}
_TARGET = ["row", "token_start"]
_SUMMED = (
    "queries",
    "forward_passes",
    "backward_passes",
    "partial_passes",
    "proxy_passes",
    "edited_texts",
)
# A target gets the first of these that any attack gave it. So `failed` means that all failed.
_WORST_FIRST = (Status.SUCCESS, Status.ALREADY_WRONG, Status.ERROR, Status.SKIPPED, Status.FAILED)


class DataFacts(StoredRecord):
    """What the workflow's evaluation of a victim stores about its data."""

    task: Task
    classes: int
    train_rows: int
    test_rows: int
    mean_words: float


@dataclass(frozen=True)
class Measured:
    outcomes: pd.DataFrame
    metrics: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    metric_models: Mapping[str, str] = field(default_factory=dict)
    facts: DataFacts | None = None
    piece_length: int | None = None  # the length that a row of the table of pieces counts

    @classmethod
    def read(cls, outcomes: Path | None, metrics: Mapping[str, Path]) -> "Measured":
        stamps = {name: store.read_metadata(path, "metric") for name, path in metrics.items()}
        return cls(
            read_frame(outcomes, "outcomes") if outcomes else pd.DataFrame(),
            {name: read_frame(path, "metric") for name, path in metrics.items()},
            {name: stamp["model"] for name, stamp in stamps.items()},
            DataFacts(**stamps["evaluation"]["facts"]) if "evaluation" in stamps else None,
        )

    def model_name(self, metric: str) -> str:
        """Give the short name of the model that computed a metric, for its column's heading."""
        name = self.metric_models[metric].rstrip("/").rpartition("/")[2]
        return _SHORT_NAMES.get(name, name)

    def of_attack(self, attack: str) -> "Measured":
        """Select one attack's outcomes, without the targets that an earlier attack had broken."""
        rows = self.outcomes
        unseen = rows["reason"].fillna("").str.startswith(ALREADY_BROKEN)
        return self._narrowed(rows[(rows["attack"] == attack) & ~unseen])

    def of_label(self, label: str) -> "Measured":
        return self._narrowed(self.outcomes[self.outcomes["label"] == label])

    def on_rows(self, rows: Collection[int]) -> "Measured":
        """Select these rows. An evaluation covers all the test rows, so it stays whole."""
        metrics = {
            name: values if name == "evaluation" else values[values["row"].isin(rows)]
            for name, values in self.metrics.items()
        }
        outcomes = self.outcomes[self.outcomes["row"].isin(rows)]
        return replace(self, outcomes=outcomes, metrics=metrics)

    def worst_case(self) -> "Measured":
        """Keep each target's worst outcome, with the costs of all attacks added up.

        Of several successes, prefer one that kept the meaning, and then the fewest edits.
        """
        rows = self.outcomes.reset_index(drop=True)
        kept = pd.Series(0.0, rows.index)
        if "meaning" in self.metrics:
            kept = rows[store.OUTCOME_KEY].merge(self.metrics["meaning"], how="left")["value"]
        severity = rows["status"].map({s.value: rank for rank, s in enumerate(_WORST_FIRST)})
        summed = list(_SUMMED)
        rows[summed] = rows.groupby(_TARGET, dropna=False)[summed].transform("sum", min_count=1)
        # A survivor ran out of queries if any of its searches did.
        ended = ~rows["reason"].fillna("").str.startswith(QUERY_BUDGET)
        unchecked = rows["verified"].isna() & ~in_the_sample(rows)
        keys = {"severity": severity, "lost": -kept, "unchecked": unchecked, "ended": ended}
        ranked = rows.assign(**keys).sort_values(
            ["severity", "lost", "edit_distance", "unchecked", "ended"]
        )
        return self._narrowed(rows.loc[ranked.drop_duplicates(_TARGET).index].sort_values(_TARGET))

    def _narrowed(self, outcomes: pd.DataFrame) -> "Measured":
        """Keep these outcomes and their metrics. A replay may be of another run, so it stays."""
        keys = outcomes[store.OUTCOME_KEY]
        metrics = {
            name: values.merge(keys) if "attack" in values and name != "replay" else values
            for name, values in self.metrics.items()
        }
        return replace(self, outcomes=outcomes, metrics=metrics)
