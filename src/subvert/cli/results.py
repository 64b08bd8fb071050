"""A folder of outcomes and their metrics, as the commands keep it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from subvert import store
from subvert.cli import display
from subvert.errors import InputError
from subvert.metrics.measure import write_metric
from subvert.settings.metrics import METRICS
from subvert.settings.run import Hardware
from subvert.tables.measured import Measured

# From a run's successes to the counts behind a tagger's F1
EntityCounter = Callable[[list[dict[str, Any]]], pd.DataFrame]


class Results:
    def __init__(self, folder: Path) -> None:
        self.outcomes = folder / "outcomes.parquet"
        self._metrics = {name: folder / "metrics" / f"{name}.parquet" for name in METRICS}

    def drop_metrics(self) -> None:
        for path in self._metrics.values():
            path.unlink(missing_ok=True)

    def measure(self, metrics: Mapping[str, Any], hardware: Hardware) -> None:
        """`metrics` has each metric's model, by name."""
        if not self.outcomes.is_file():
            raise InputError(f"There is no {self.outcomes}. Run `subvert attack` first.")
        for name, model in metrics.items():
            write_metric(name, model, self.outcomes, self._metrics[name], hardware)

    def show(self, count_entities: EntityCounter | None = None) -> None:
        saved = {name: path for name, path in self._metrics.items() if path.exists()}
        whole = Measured.read(self.outcomes, saved)
        attacks = store.read_metadata(self.outcomes, "outcomes")["attacks"]
        runs = [(name, whole.of_attack(name), about) for name, about in attacks.items()]
        if len(attacks) > 1:
            seconds = sum(about["seconds"] for about in attacks.values())
            runs.append(("worst case", whole.worst_case(), {"seconds": seconds, "caveats": []}))
        for name, run, about in runs:
            successes = run.outcomes[run.outcomes["status"] == "success"]
            metrics = {"edit_distance": pd.DataFrame({"value": successes["edit_distance"]})}
            # Figures over all targets mean nothing for an attack that saw only the hardest.
            saw_all = len(run.outcomes) * len(attacks) == len(whole.outcomes)
            if count_entities and saw_all:
                metrics["entity_counts"] = count_entities(successes.to_dict("records"))
            display.summary(name, replace(run, metrics={**run.metrics, **metrics}), about, saw_all)
