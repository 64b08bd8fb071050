"""The Python API. docs/python.md shows it in use; each keyword is a flag of the command.

Each function reads its options and rows before it imports torch, so that bad ones fail at once.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from subvert.attacks.tricks.settings import TrickSettings
from subvert.audit.noise_result import Noise, NoiseFolder
from subvert.audit.result import Audit
from subvert.audit.tricks_result import Tricks, TricksFolder
from subvert.data.table import MAX_TEXT_LENGTH
from subvert.errors import InputError
from subvert.gating.gate_folder import GateFolder
from subvert.gating.settings import GateSettings
from subvert.gating.verdict import Verdict
from subvert.hardening.result import Hardening
from subvert.hardening.settings import HardeningSettings
from subvert.models.hardware.torch_modes import with_gradients
from subvert.noisy_text.settings import NoiseSettings
from subvert.operations import serving
from subvert.operations.disguising import Kinds, as_list, is_users_own, open_disguises
from subvert.operations.options import (
    MEASURING_OPTIONS,
    NOISE_OPTIONS,
    TRAINING_OPTIONS,
    TRICK_OPTIONS,
    AttackOptions,
)
from subvert.operations.source import Data, Source
from subvert.operations.terminal import Terminal
from subvert.settings.run import Hardware
from subvert.storage.disk import scratch_folder
from subvert.training.settings import TrainingSettings, TrainRequest

if TYPE_CHECKING:
    import pandas as pd

    from subvert.audit.saved import Replay
    from subvert.gating.comparing import Comparison
    from subvert.operations.opening import Model

PathLike = str | os.PathLike[str]


@with_gradients
def attack(
    model: Model,
    data: Data,
    *,
    out: PathLike | None = None,
    tokenizer: Any = None,
    proxy: Model | None = None,
    labels: Sequence[str] = (),
    max_calls: int | None = None,
    batch_size: int = 32,
    version: str | None = None,
    quiet: bool = False,
    **options: Any,
) -> Audit:
    """Attack a model on some rows. The model is left as it was.

    `model` is a hub id, a folder, a transformers model or pipeline, or a function from a list of
    texts to labels, scores or spans. A function gets `batch_size` texts at a time and at most
    `max_calls` in all; `labels` names its numbered labels or its scores, and under a `version` a
    stopped run goes on. With `out`, the files of `subvert attack` are written there.
    """
    source = Source(data, settings := AttackOptions.parse(options))
    from subvert.audit.job import AuditJob
    from subvert.operations.opening import recognise

    given = recognise(model if tokenizer is None else (model, tokenizer))
    victim = given.called_as(labels, max_calls, batch_size, version)
    stand_in = None if proxy is None else recognise(proxy)
    with _folder(out) as folder:
        return AuditJob(victim, source, settings, folder, stand_in, Terminal(quiet)).run()


@with_gradients
def noise(
    model: Model,
    data: Data,
    *,
    out: PathLike | None = None,
    labels: Sequence[str] = (),
    batch_size: int = 32,
    quiet: bool = False,
    **options: Any,
) -> Noise:
    """Measure what random noise costs, by `kind` and `rate`, with `draws` versions of each text."""
    noise_options = {key: options.pop(key) for key in NoiseSettings.model_fields if key in options}
    kinds = as_list(noise_options.get("kind", ()))
    noise_options["kind"] = [kind for kind in kinds if not is_users_own(kind)]
    disguises = open_disguises([kind for kind in kinds if is_users_own(kind)])
    settings = NoiseSettings.parse(noise_options)
    shared = AttackOptions.parse_for("noise", NOISE_OPTIONS, options)
    terminal = Terminal(quiet)
    with _folder(out) as path:
        folder = NoiseFolder(path, [data, *shared.words_from], shared.overwrite, terminal.note)
        folder.check()
        source = Source(data, shared)
        from subvert.audit.noise_job import run_noise
        from subvert.operations.opening import recognise

        victim = recognise(model).called_as(labels, None, batch_size)
        return run_noise(victim, source, shared, settings, folder, terminal, disguises=disguises)


@with_gradients
def tricks(
    model: Model,
    data: Data,
    *,
    out: PathLike | None = None,
    max_words: int = TrickSettings().max_words,
    labels: Sequence[str] = (),
    max_calls: int | None = None,
    batch_size: int = 32,
    quiet: bool = False,
    **options: Any,
) -> Tricks:
    """Find single changes that break many texts of a class, and measure them on other rows."""
    settings, terminal = TrickSettings.parse({"max_words": max_words}), Terminal(quiet)
    shared = AttackOptions.parse_for("tricks", TRICK_OPTIONS, options)
    with _folder(out) as path:
        folder = TricksFolder(path, [data, *shared.words_from], shared.overwrite, terminal.note)
        folder.check()
        source = Source(data, shared)
        from subvert.audit.tricks_job import run_tricks
        from subvert.operations.opening import recognise

        victim = recognise(model).called_as(labels, max_calls, batch_size)
        return run_tricks(victim, source, shared, settings, folder, terminal)


@with_gradients
def gate(
    candidate: Model,
    data: Data,
    *,
    baseline: Model | None = None,
    tolerance: float = GateSettings().tolerance,
    min_clean_accuracy: float | None = None,
    min_accuracy_under_attack: float | None = None,
    by_class: bool = False,
    kind: Kinds = (),
    out: PathLike | None = None,
    proxy: Model | None = None,
    labels: Sequence[str] = (),
    max_calls: int | None = None,
    batch_size: int = 32,
    quiet: bool = False,
    **options: Any,
) -> Verdict:
    """Judge a candidate against a baseline, against floors, or both. True only if it passes."""
    # The folder is claimed first, so that an old pass does not outlast a call with a bad keyword.
    words, terminal = options.get("words_from"), Terminal(quiet)
    inputs = [data, *(words if isinstance(words, list | tuple) else [words])]
    overwrite = bool(options.get("overwrite"))
    with (
        _folder(out) as path,
        GateFolder(path, baseline, inputs, overwrite, terminal.note).claimed() as folder,
    ):
        floors = {"min_clean_accuracy": min_clean_accuracy}
        floors["min_accuracy_under_attack"] = min_accuracy_under_attack
        rules = GateSettings.parse({"tolerance": tolerance, "by_class": by_class, **floors})
        source = Source(data, settings := AttackOptions.parse(options))
        from subvert.gating.job import run_gate
        from subvert.operations.model_kinds import Function
        from subvert.operations.opening import recognise

        new = recognise(candidate).called_as(labels, max_calls, batch_size)
        old, stand_in = (None if each is None else recognise(each) for each in (baseline, proxy))
        if isinstance(old, Function):
            old = old.called_as(labels, max_calls, batch_size)
        verdict = run_gate(
            new, old, source, settings, rules, path, stand_in, terminal, open_disguises(kind)
        )
        folder.write(verdict)
    return verdict


@with_gradients
def harden(
    model: Model,
    data: Data,
    *,
    out: PathLike,
    test: Data | None = None,
    unlabelled: Data | None = None,
    kind: Kinds = (),
    training: dict[str, Any] | None = None,
    quiet: bool = False,
    **options: Any,
) -> Hardening:
    """Train a copy of the model against attacks, judge it on other rows, and write it to `out`.

    It raises `TooMuchCleanLoss`, and writes no model, if that would lose too much clean accuracy.
    `training` holds the settings of docs/training.md, such as `{"minutes": 10}`.
    """
    started = time.perf_counter()
    settings, plan = AttackOptions.parse(options), HardeningSettings.parse(training or {})
    held_out = None if test is None else Source(test, settings)
    source = Source(data, settings.changed(split=None), "train")
    any_labels = {"label_column": None, "tags_column": None, "own_predictions": True}
    texts = settings.changed(split=None, **any_labels)
    others = None if unlabelled is None else Source(unlabelled, texts, "train")
    from subvert.hardening.job import run_harden
    from subvert.operations.opening import recognise

    terminal = Terminal(quiet)
    result = run_harden(
        recognise(model),
        source,
        held_out,
        settings,
        plan,
        Path(out),
        terminal,
        others,
        started,
        open_disguises(kind),
    )
    for warning in result.warnings:
        Terminal().note(f"Warning: {warning}")  # a warning is printed even with `quiet`
    return result


@with_gradients
def train(
    base_model: PathLike,
    data: Data,
    *,
    out: PathLike,
    training: dict[str, Any] | None = None,
    quiet: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Fine-tune a victim or a proxy into `out`, and return its task, labels and settings.

    `training` holds the settings of docs/training.md, such as `{"epochs": 2}`.
    """
    shared, terminal = AttackOptions.parse_for("train", TRAINING_OPTIONS, options), Terminal(quiet)
    settings = TrainingSettings.parse({"limit": shared.limit, **(training or {})})
    request = TrainRequest(base=os.fspath(base_model), training=settings, seed=shared.seed)
    corpus = Source(data, shared, "train", early=False).for_training(terminal.note)
    from subvert.operations.train import train as run_training

    with terminal.steps("training") as show:
        return run_training(request, corpus, Path(out).expanduser(), shared, show)


@with_gradients
def measure(folder: PathLike, **options: Any) -> Audit:
    """Add metrics to a saved audit, as in `metric="similarity"`, and write its report again."""
    from subvert.audit.saved import measure_audit

    settings = AttackOptions.parse_for("measure", MEASURING_OPTIONS, options)
    return measure_audit(Path(folder).expanduser(), settings, Terminal().note)


@with_gradients
def replay(
    folder: PathLike,
    model: Model | None = None,
    device: str | None = None,
    max_failing: float | None = None,
    *,
    positive: str | None = None,
    threshold: float | None = None,
) -> Replay:
    """Ask a model, by default the one that was attacked, about a saved audit's texts.

    `positive` and `threshold` are the audit's unless they are given.
    """
    from subvert.audit.saved import replay_audit

    return replay_audit(Path(folder).expanduser(), model, device, max_failing, positive, threshold)


def export(
    folder: PathLike,
    out: PathLike | None = None,
    *,
    data: Data | None = None,
    kind: Kinds = (),
    with_doubtful: bool = False,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Turn an audit's successes into training rows, except those that fail the meaning check.

    With `kind`, or for a folder of tricks, give disguised copies of the data's rows instead.
    """
    from subvert.audit.exporting import export_rows
    from subvert.audit.row_files import write_rows

    file = None if out is None else Path(out).expanduser()
    rows = export_rows(Path(folder).expanduser(), file, data, kind, with_doubtful)
    if file is not None:
        write_rows(rows, file, overwrite)
    return rows


def compare(*folders: PathLike) -> Comparison:
    """Compare saved audits of the same rows, each by its paired difference from the first."""
    from subvert.gating.comparing import compare_audits

    return compare_audits([Path(folder).expanduser() for folder in folders])


@with_gradients
def meaning_kept(
    texts: Iterable[str], adversarial_texts: Iterable[str], **settings: Any
) -> list[bool]:
    """Tell for each pair whether it passes the meaning check, which `settings` may configure."""
    if isinstance(texts, str) or isinstance(adversarial_texts, str):
        raise InputError("meaning_kept takes two lists of texts.")
    before, after = list(texts), list(adversarial_texts)
    if len(before) != len(after):
        raise InputError(f"There are {len(before)} texts and {len(after)} adversarial ones.")
    if not all(isinstance(t, str) and len(t) <= MAX_TEXT_LENGTH for t in (*before, *after)):
        raise InputError(f"Each text must be a string of at most {MAX_TEXT_LENGTH:,} characters.")
    from subvert.metrics.meaning import MeaningKept

    check = MeaningKept(MeaningKept.Settings.parse(settings), Hardware())
    pairs = [{"text": a, "adversarial_text": b} for a, b in zip(before, after, strict=True)]
    return [value == 1 for value in check.measure(pairs)["value"].to_pylist()] if pairs else []


def defend(
    text: str, defence: str | Sequence[str] = ("unicode", "spelling"), own_word: Sequence[str] = ()
) -> str:
    """Correct a text as these defences do, so that you can put them in front of your own model."""
    from subvert.lexicon.defences import defence_of

    names, words = ([each] if isinstance(each, str) else each for each in (defence, own_word))
    mend = defence_of(names, words)
    return mend(text) if mend else text


def load(folder: PathLike, **pipeline_options: Any) -> Any:
    """Open a hardened model to serve it. The result is called like a `transformers` pipeline.

    It applies the model's front end, if `harden --defence vocabulary` gave it one.
    """
    return serving.load(serving.model_name(folder), pipeline_options)


def front_end(folder: PathLike) -> Callable[[str], str]:
    """Open just the front end of a model, to serve its weights in some other way."""
    if found := serving.saved_front_end(serving.model_name(folder)):
        return found
    raise InputError(f"{folder} has no front end. subvert harden --defence vocabulary writes one.")


def own_words(words_from: PathLike | Sequence[PathLike], **options: Any) -> list[str]:
    """List the words that `--words-from` finds in these files, to pass to `defend`."""
    from subvert.operations import own_words as found

    given = {**options, "defence": "spelling", "words_from": words_from}
    return found.own_words(AttackOptions.parse(given))


def _folder(out: PathLike | None) -> AbstractContextManager[Path]:
    """Give `out`, or a temporary folder if the caller wants no files."""
    return scratch_folder() if out is None else nullcontext(Path(out).expanduser())
