"""Run a metric on saved outcomes, and write its values to a file of their own."""

import traceback
from pathlib import Path
from typing import Any

import pyarrow as pa

from subvert.errors import InputError, first_line
from subvert.metrics.base import Successes, TextSettings
from subvert.metrics.catalogue import METRICS
from subvert.records import Edit, Outcome, Status, Target
from subvert.settings.base import Settings
from subvert.settings.run import Hardware
from subvert.storage import store
from subvert.storage.metadata import RunMetadata

_TRIAL = Outcome(
    Target(0, "She goes home.", "yes"),
    "trial",
    Status.SUCCESS,
    prediction="yes",
    adversarial_prediction="no",
    edits=(Edit(4, 7, "walk"),),
    edit_distance=4,
)


def check_metric(name: str, settings: Settings, hardware: Hardware) -> None:
    """Measure one pair of texts, so that a metric which cannot run fails before the attacks."""
    _measured(name, settings, [store.outcome_row(_TRIAL)], ("yes", "no"), hardware)


def measure(name: str, settings: Settings, outcomes: Path, out: Path, hardware: Hardware) -> None:
    labels = tuple(RunMetadata.read(outcomes).victim.labels)
    parts = store.successes_in_parts(outcomes)
    tables = (measured_table(name, settings, part, labels, hardware) for part in parts)
    store.write_tables(out, tables, "metric", metric_metadata(name, settings))


def measured_table(
    name: str, settings: Settings, successes: pa.Table, labels: tuple[str, ...], hardware: Hardware
) -> pa.Table:
    """Compute a `value` for each success, beside the columns that identify it."""
    values = _measured(name, settings, successes.to_pylist(), labels, hardware)
    table = successes.select(store.OUTCOME_KEY)
    for column in values.column_names:
        table = table.append_column(column, values[column])
    return table


def metric_metadata(name: str, settings: Settings) -> dict[str, Any]:
    return {"model": None, **settings.plain(), "metric": name}


def _measured(
    name: str, settings: Settings, rows: Successes, labels: tuple[str, ...], hardware: Hardware
) -> pa.Table:
    metric = METRICS[name]
    if not metric.columns:
        raise InputError(f"The metric {name} has no `columns`, so nothing would show its values.")
    if isinstance(settings, TextSettings) and settings.lower_case:
        texts = ("text", "adversarial_text")
        rows = [{**row, **{key: row[key].lower() for key in texts}} for row in rows]
    try:
        instance = metric(settings, hardware)
        instance.labels = labels
        values = instance.measure(rows)
    except Exception as error:
        if isinstance(error, InputError) or name in METRICS.ours:
            raise
        raise InputError(f"The metric {name} {_crash(error, metric.measure)}") from error
    table = _as_table(name, values)
    if len(table) != len(rows):
        raise InputError(
            f"The metric {name} gave {len(table)} values for {len(rows)} successes. "
            "Return one for each, in order, with None where there is none."
        )
    if any(column.summary == "success" for column in metric.columns.values()):
        for value in table["value"].to_pylist():
            if value not in (0, 1, None):
                raise InputError(
                    f"The metric {name} gave {value}, but the summary 'success' needs 0 or 1."
                )
    return table


def _crash(error: Exception, method: Any) -> str:
    """Describe the error, with the last line that ran in the method's own file."""
    frames = traceback.extract_tb(error.__traceback__)
    own_file = getattr(getattr(method, "__code__", None), "co_filename", None)
    last = ([frame for frame in frames if frame.filename == own_file] or frames)[-1]
    return f"raised {type(error).__name__} at {last.filename}:{last.lineno}: {first_line(error)}"


def _as_table(name: str, values: Any) -> pa.Table:
    if isinstance(values, pa.Table):
        if "value" not in values.column_names:
            raise InputError(f"The metric {name} gave a table without the column 'value'.")
        return values
    try:
        return pa.table({"value": pa.array(values, pa.float64())})
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"The metric {name} must return a list with a number or None for each success: "
            f"{first_line(error)}"
        ) from error
