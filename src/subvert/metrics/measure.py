"""Any metric by name, from saved outcomes to its own file. Only some import torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from subvert import store
from subvert.batching import BatchLimits, Scheduler
from subvert.metrics import harper, languagetool, surface
from subvert.metrics.similarity import cosines
from subvert.metrics.surface import Successes
from subvert.models.universal_encoder import UniversalEncoder
from subvert.settings.metrics import MeaningSettings
from subvert.settings.run import Hardware

_PLAIN = {"edit_distance": surface.edit_distances, "words_changed": surface.words_changed}
_CHECKERS = {"languagetool": languagetool.count_errors, "harper": harper.count_errors}
_TRIAL = [{"text": "She goes home.", "adversarial_text": "She walks home.", "edits": []}]


def check_metric(metric: str, model: Any, hardware: Hardware) -> None:
    """Measure one pair of texts, so that what cannot run says so before the attacks do."""
    _columns(metric, model, _TRIAL, hardware)


def write_metric(metric: str, model: Any, outcomes: Path, out: Path, hardware: Hardware) -> int:
    """A `value` for each success, beside the columns that identify it. Returns their count.

    `model` is the metric's entry under `metrics` in the config, if it has one.
    """
    successes = read_successes(outcomes)
    table = successes.select(store.OUTCOME_KEY)
    for name, values in _columns(metric, model, successes.to_pylist(), hardware).items():
        table = table.append_column(name, values)
    about = model if isinstance(model, dict) else {"model": model}
    store.write_table(out, table, "metric", {"metric": metric, **about})
    return len(table)


def read_successes(outcomes: Path) -> pa.Table:
    return store.read_table(outcomes, "outcomes").filter(pc.field("status") == "success")


def _columns(metric: str, model: Any, rows: Successes, hardware: Hardware) -> dict[str, pa.Array]:
    if metric in _PLAIN:
        return _numbers(_PLAIN[metric](rows))
    if metric in _CHECKERS:
        texts = surface.distinct_texts(rows)
        counts = dict(zip(texts, _CHECKERS[metric](texts, model), strict=True))
        return _numbers(surface.changes(rows, counts))
    if metric == "use":
        return _numbers(cosines(rows, UniversalEncoder(model), Scheduler(BatchLimits())))

    from subvert.metrics import learned
    from subvert.models.runtime import Runtime

    runtime = Runtime.choose(hardware)
    if metric != "meaning":
        by_model = {"similarity": learned.similarities, "perplexity": learned.perplexity_changes}
        return _numbers(by_model[metric](rows, model, runtime))
    verdicts = learned.meaning_verdicts(rows, MeaningSettings.parse(model), runtime)
    return {
        **_numbers([float(verdict.kept) for verdict in verdicts]),
        "reason": pa.array([verdict.reason.value for verdict in verdicts], pa.string()),
        "entailment": pa.array([verdict.entailment for verdict in verdicts], pa.float64()),
        # The texts too, so that this file can be reviewed by itself.
        **{
            c: pa.array([row[c] for row in rows], pa.string()) for c in ("text", "adversarial_text")
        },
    }


def _numbers(values: Sequence[float | None]) -> dict[str, pa.Array]:
    return {"value": pa.array(values, pa.float64())}
