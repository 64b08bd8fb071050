"""Add a metric to published records, whose texts are made again from the data and the edits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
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
from subvert.workflow.published.folder import Part, Published
from subvert.workflow.steps.data import read_test


def measure_published(published: Published, hardware: Hardware) -> None:
    """Measure what the tables lack, for each metric that reads only the two texts."""
    runs = [run for _, job in published.table_jobs() for run in job["runs"] if run["outcomes"]]
    for part in published.parts():
        lacking = defaultdict[str, set[str]](set)
        for run in (r for r in runs if r["outcomes"] == part.records.outcomes(r["source"])):
            for metric in run["unmeasured"]:
                if metric in METRICS and isinstance(part.config.metric(metric), TextSettings):
                    lacking[metric].add(run["source"])
        for metric, names in lacking.items():
            _measure_together(part, metric, _successes(part, sorted(names)), hardware)
    published.build_tables()


def _successes(part: Part, names: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    successes: dict[str, list[dict[str, Any]]] = {}
    for data, runs in groupby(names, lambda name: name.partition("/")[0]):
        spec = part.config.datasets[data]
        texts = {t.row: t.text for t in targets_of(read_test(spec), spec.edit_premise)}
        successes |= {run: _with_texts(Path(part.records.outcomes(run)), texts) for run in runs}
    return successes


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
    part: Part,
    metric: str,
    successes: Mapping[str, list[dict[str, Any]]],
    hardware: Hardware,
) -> None:
    """Measure all the runs in one call, so that the metric's model or server starts once."""
    rows = [row for own in successes.values() for row in own]
    settings = part.config.metric(metric)
    joined = pa.Table.from_pylist(rows, store.OUTCOME_SCHEMA)
    values = measured_table(metric, settings, joined, (), hardware)
    about, start = metric_metadata(metric, settings) | {"commit": current_commit()}, 0
    for name, own in successes.items():
        path = Path(part.records.metric(name, metric))
        store.write_table(path, values.slice(start, len(own)), "metric", about)
        start += len(own)
    print(f"{metric}: {len(rows)} successes of {len(successes)} runs")
