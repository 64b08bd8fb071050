"""The Python API. docs/python.md shows it in use; each keyword is a flag of the command."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Unpack

from subvert.errors import InputError
from subvert.jobs import gate_folder
from subvert.jobs.audit import AuditJob
from subvert.jobs.gate import run_gate
from subvert.jobs.harden import run_harden
from subvert.jobs.models import Function, Model, is_function
from subvert.jobs.source import Data, Source
from subvert.jobs.terminal import Terminal
from subvert.lexicon.defences import DEFENCES, defence_of
from subvert.settings.audit import AuditKeywords, AuditSettings, GateSettings, HardeningSettings
from subvert.tables.audit.hardening import Hardening
from subvert.tables.audit.result import Audit
from subvert.tables.audit.verdict import Verdict

Folder = str | os.PathLike[str]


def attack(
    model: Model,
    data: Data,
    *,
    out: Folder | None = None,
    tokenizer: Any = None,
    proxy: Model | None = None,
    labels: Sequence[str] = (),
    max_calls: int | None = None,
    batch_size: int = 32,
    quiet: bool = False,
    **options: Unpack[AuditKeywords],
) -> Audit:
    """Attack a model on some rows. The model is left as it was.

    `model` is a hub id, a folder, a transformers model or pipeline, or a function from a list of
    texts to labels or scores. A function gets `batch_size` texts at a time and at most `max_calls`
    in all; `labels` names its numbered labels or its scores. With `out`, the files of
    `subvert attack` are written there.
    """
    settings = AuditSettings.parse(options)
    victim = _victim(
        model if tokenizer is None else (model, tokenizer), labels, max_calls, batch_size
    )
    with _folder(out) as folder:
        source = Source(data, settings)
        return AuditJob(victim, source, settings, folder, proxy, Terminal(quiet)).run()


def gate(
    candidate: Model,
    data: Data,
    *,
    baseline: Model | None = None,
    tolerance: float = GateSettings().tolerance,
    min_clean_accuracy: float | None = None,
    min_accuracy_under_attack: float | None = None,
    out: Folder | None = None,
    proxy: Model | None = None,
    labels: Sequence[str] = (),
    max_calls: int | None = None,
    batch_size: int = 32,
    quiet: bool = False,
    **options: Unpack[AuditKeywords],
) -> Verdict:
    """Judge a candidate against a baseline, against floors, or both. True only if it passes."""
    with _folder(out) as folder:
        # First, so that an old pass does not outlast a call with a bad keyword.
        gate_folder.claim(folder, bool(options.get("overwrite")))
        settings = AuditSettings.parse(options)
        rules = GateSettings.parse(
            {
                "tolerance": tolerance,
                "min_clean_accuracy": min_clean_accuracy,
                "min_accuracy_under_attack": min_accuracy_under_attack,
            }
        )
        new = _victim(candidate, labels, max_calls, batch_size)
        if baseline is not None and is_function(baseline):
            baseline = _victim(baseline, labels, max_calls, batch_size)
        source = Source(data, settings)
        return run_gate(new, baseline, source, settings, rules, folder, proxy, Terminal(quiet))


def harden(
    model: Model,
    data: Data,
    *,
    out: Folder,
    test: Data | None = None,
    training: dict[str, Any] | None = None,
    quiet: bool = False,
    **options: Unpack[AuditKeywords],
) -> Hardening:
    """Train a copy of the model against attacks, write it to `out`, and judge it on other rows.

    `training` holds the settings of docs/training.md, such as `{"rounds": 4}`.
    """
    settings, plan = AuditSettings.parse(options), HardeningSettings.parse(training or {})
    held_out = None if test is None else Source(test, settings)
    source = Source(data, settings.changed(split=None), "train")
    return run_harden(model, source, held_out, settings, plan, Path(out), Terminal(quiet))


def defend(text: str, defence: str | Sequence[str] = tuple(DEFENCES)) -> str:
    """The text as a model behind these defences reads it, for use in front of your own."""
    mend = defence_of([defence] if isinstance(defence, str) else defence)
    return mend(text) if mend else text


def _victim(model: Any, labels: Sequence[str], max_calls: int | None, batch_size: int) -> Model:
    if not is_function(model):
        if labels or max_calls is not None:
            raise InputError(
                "labels and max_calls are for a function. Use map_label or max_queries."
            )
        return model
    if batch_size < 1:
        raise InputError(f"batch_size must be 1 or more, not {batch_size}.")
    return Function(model, tuple(map(str, labels)), max_calls, batch_size)


@contextmanager
def _folder(out: Folder | None) -> Iterator[Path]:
    if out is not None:
        yield Path(out).expanduser()
        return
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch)
