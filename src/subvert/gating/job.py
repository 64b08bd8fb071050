"""Attack a candidate and its baseline alike, and judge the candidate."""

from dataclasses import replace
from pathlib import Path

from subvert.audit.job import AuditJob
from subvert.errors import InputError, ModelError, first_line
from subvert.gating.pairing import plain_label
from subvert.gating.saved_baseline import SavedBaseline
from subvert.gating.settings import GateSettings, judging
from subvert.gating.verdict import Verdict, judge
from subvert.operations.opening import Function, Model
from subvert.operations.options import NO_DEFENCE, AttackOptions
from subvert.operations.source import Source
from subvert.operations.terminal import Terminal
from subvert.tasks.labels import is_anonymous


def run_gate(
    candidate: Model,
    baseline: Model | None,
    source: Source,
    settings: AttackOptions,
    rules: GateSettings,
    out: Path,
    proxy: Model | None,
    terminal: Terminal,
) -> Verdict:
    """Judge the candidate in `out`, which the caller holds. Only the candidate is defended."""
    floors = (rules.min_clean_accuracy, rules.min_accuracy_under_attack)
    if baseline is None and floors == (None, None):
        raise InputError(
            "A gate needs --baseline MODEL, or a floor such as --min-accuracy-under-attack 0.3."
        )
    capped = (m for m in (candidate, baseline) if isinstance(m, Function) and m.max_calls)
    if any(capped) and settings.max_queries is None:
        raise InputError("With max_calls a gate needs max_queries, so that both get the same.")
    settings = judging(settings).changed(overwrite=True)
    if settings.noise and baseline is None:
        raise InputError("The check on noise compares with a baseline. Add one, or drop --noise.")
    saved = SavedBaseline.named(baseline, out)
    try:
        old = None
        if baseline is not None and saved is None:
            plain = settings.changed(**NO_DEFENCE)
            old = AuditJob(baseline, source, plain, out / "baseline", proxy, terminal)
        known = old.victim.labels if old else saved.labels if saved else ()
        new = AuditJob(candidate, source, settings, out / "candidate", proxy, terminal, known)
    except ModelError as error:
        verdict = Verdict.without_figures(first_line(error))
    else:
        _check_comparable(new, old)
        notes = saved.check(new, bool(settings.noise)) if saved else []
        verdict = judge(new.run(), old.run() if old else saved.audit if saved else None, rules)
        verdict = replace(verdict, notes=[*verdict.notes, *notes])
    return verdict


def _check_comparable(new: AuditJob, old: AuditJob | None) -> None:
    if new.clean.mapping is None:
        raise InputError(
            "A gate needs labelled rows: by its own predictions, a model that always says the same "
            "would be perfect. Name them with --label-column."
        )
    if old is not None:
        answered = new.clean.predictions and old.clean.predictions  # else its error is the news
        if answered and new.attacks != old.attacks:
            raise InputError(
                f"By default the candidate would meet {new.attacks[0]}, and the baseline "
                f"{old.attacks[0]}. Name one attack for both, or give a proxy."
            )
        rows = [{(t.row, t.token_start) for t in job.clean.targets} for job in (new, old)]
        if rows[0] != rows[1]:
            raise InputError("The goal picks other rows for each model. Give both the same labels.")
        _check_same_classes(new, old)


def _check_same_classes(new: AuditJob, old: AuditJob) -> None:
    """Numbered labels fit any names, so the data alone would not show two classes swapped."""
    anonymous = [is_anonymous(job.victim.labels) for job in (new, old)]
    if anonymous[0] != anonymous[1]:  # one gives its classes no names
        return

    theirs = {(t.row, t.token_start): t.label for t in old.clean.targets}
    for target in new.clean.targets:
        ours, other = target.label, theirs[target.row, target.token_start]
        if ours and other and plain_label(ours) != plain_label(other):
            raise InputError(
                f"The two models name a class differently: the label of row {target.row} is "
                f"{ours!r} to the candidate, and {other!r} to the baseline.\n"
                "Whatever reads their answers would see a change. Correct id2label in the "
                "config.json that is wrong, or `labels` for a function."
            )
