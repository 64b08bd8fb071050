"""Add a metric to published records, whose texts are made again from the data and the edits."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from subvert.errors import InputError
from subvert.metrics.base import TextSettings
from subvert.metrics.catalogue import METRICS
from subvert.operations.measure import measured_table, metric_metadata
from subvert.records import Edit
from subvert.settings.run import Hardware
from subvert.storage import store
from subvert.tasks.catalogue import targets_of
from subvert.text import apply_edits, edit_distance
from subvert.workflow.published.adding import current_commit
from subvert.workflow.published.folder import Published
from subvert.workflow.steps.data import read_test


def measure_published(published: Published, hardware: Hardware) -> None:
    """Measure what the tables lack, for each metric that reads only the two texts."""
    configs, lacking = published.configs(), defaultdict[str, dict[str, None]](dict)
    for _, job in published.table_jobs():
        for run in job["runs"]:
            for metric in run.get("unmeasured", ()):
                if metric in METRICS and isinstance(configs[0].metric(metric), TextSettings):
                    lacking[metric][run["source"]] = None
    successes: dict[str, list[dict[str, Any]]] = {}
    for config in configs:
        names = {name for runs in lacking.values() for name in runs if name in config.only}
        for data in {name.partition("/")[0] for name in names}:
            spec = config.datasets[data]
            texts = {t.row: t.text for t in targets_of(read_test(spec), spec.edit_premise)}
            for name in (name for name in names if name.startswith(f"{data}/")):
                successes[name] = _with_texts(Path(published.records.outcomes(name)), texts)
    for metric, runs in lacking.items():
        own = {name: successes[name] for name in runs}
        _measure_together(published, metric, configs[0].metric(metric), own, hardware)
    published.build_tables()


def _with_texts(outcomes: Path, texts: Mapping[int, str]) -> list[dict[str, Any]]:
    rows = store.read_successes(outcomes).to_pylist()
    for row in rows:
        try:
            row["text"] = texts[row["row"]]
            row["adversarial_text"] = apply_edits(row["text"], [Edit(**e) for e in row["edits"]])
            fits = edit_distance(row["text"], row["adversarial_text"]) == row["edit_distance"]
        except (KeyError, ValueError):
            fits = False
        if not fits:
            raise InputError(
                f"The edits of {outcomes} do not fit row {row['row']} of the data. "
                "They need the copy of the data set that was attacked."
            )
    return rows


def _measure_together(
    published: Published,
    metric: str,
    settings: TextSettings,
    successes: Mapping[str, list[dict[str, Any]]],
    hardware: Hardware,
) -> None:
    """Measure all the runs in one call, so that the metric's model or server starts once."""
    rows = [row for own in successes.values() for row in own]
    joined = pa.Table.from_pylist(rows, store.OUTCOME_SCHEMA)
    values = measured_table(metric, settings, joined, (), hardware)
    about, start = metric_metadata(metric, settings) | {"commit": current_commit()}, 0
    for name, own in successes.items():
        path = Path(published.records.metric(name, metric))
        store.write_table(path, values.slice(start, len(own)), "metric", about)
        start += len(own)
    print(f"{metric}: {len(rows)} successes of {len(successes)} runs")
