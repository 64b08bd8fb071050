"""Any metric by name, from saved outcomes to its own file. Only some import torch."""

from pathlib import Path

import pyarrow as pa

from subvert.errors import InputError
from subvert.metrics.base import Successes
from subvert.metrics.catalogue import METRICS
from subvert.records import Edit, Outcome, Status, Target
from subvert.settings.base import Settings
from subvert.settings.run import Hardware
from subvert.storage import store

_TRIAL = Outcome(
    Target(0, "She goes home.", "yes"),
    "trial",
    Status.SUCCESS,
    prediction="yes",
    adversarial_text="She walks home.",
    adversarial_prediction="no",
    edits=(Edit(4, 7, "walk"),),
    edit_distance=4,
)


def check_metric(name: str, settings: Settings, hardware: Hardware) -> None:
    """Measure one pair of texts, so that what cannot run says so before the attacks do."""
    _measured(name, settings, [store.outcome_row(_TRIAL)], hardware)


def measure(name: str, settings: Settings, outcomes: Path, out: Path, hardware: Hardware) -> None:
    """Write a `value` for each success, beside the columns that identify it."""
    successes = store.read_successes(outcomes)
    values = _measured(name, settings, successes.to_pylist(), hardware)
    table = successes.select(store.OUTCOME_KEY)
    for column in values.column_names:
        table = table.append_column(column, values[column])
    store.write_table(out, table, "metric", {"model": None, **settings.plain(), "metric": name})


def _measured(name: str, settings: Settings, rows: Successes, hardware: Hardware) -> pa.Table:
    values = METRICS[name](settings, hardware).measure(rows)
    if len(values) != len(rows):
        raise InputError(f"The metric {name} gave {len(values)} values for {len(rows)} successes.")
    if isinstance(values, pa.Table):
        return values
    return pa.table({"value": pa.array(values, pa.float64())})
