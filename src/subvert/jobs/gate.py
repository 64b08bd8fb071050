"""Attack a candidate and its baseline alike, and judge the candidate."""

import json
from pathlib import Path

from subvert import store
from subvert.errors import InputError, ModelError, first_line
from subvert.jobs.audit import AuditJob
from subvert.jobs.folder import check_writable
from subvert.jobs.models import Model
from subvert.jobs.source import Source
from subvert.jobs.terminal import Terminal
from subvert.settings.audit import AuditSettings, GateSettings
from subvert.tables.audit.verdict import Verdict, judge


def judging(settings: AuditSettings) -> AuditSettings:
    """With no cap on edits an attack breaks nearly every model, and tells none from another."""
    given = settings.model_fields_set
    capped = settings.max_words_changed is not None or "max_edits" in given
    return settings.changed(
        max_edits=settings.max_edits if capped else 1,
        check_meaning=settings.check_meaning and "check_meaning" in given,
    )


def run_gate(
    candidate: Model,
    baseline: Model | None,
    source: Source,
    settings: AuditSettings,
    rules: GateSettings,
    out: Path,
    proxy: Model | None,
    terminal: Terminal,
) -> Verdict:
    """Any defence stands before the candidate alone."""
    floors = (rules.min_clean_accuracy, rules.min_accuracy_under_attack)
    if baseline is None and floors == (None, None):
        raise InputError(
            "A gate needs --baseline MODEL, or a floor such as --min-accuracy-under-attack 0.3."
        )
    # Each release brings a new candidate to the same folder.
    settings = judging(settings).changed(overwrite=settings.overwrite or _held_a_gate(out))
    check_writable(out)
    for name in ("gate.md", "gate.json") * settings.overwrite:
        (out / name).unlink(missing_ok=True)  # an old pass must not outlive a run that dies
    try:
        old = None
        if baseline is not None:
            plain = settings.changed(defence=())
            old = AuditJob(baseline, source, plain, out / "baseline", proxy, terminal)
        known = old.victim.labels if old else ()
        new = AuditJob(candidate, source, settings, out / "candidate", proxy, terminal, known)
    except ModelError as error:
        verdict = Verdict.without_figures(first_line(error))
    else:
        _check_comparable(new, old)
        verdict = judge(new.run(), old.run() if old else None, rules)
    store.write_text(out / "gate.md", verdict.markdown)
    store.write_text(out / "gate.json", json.dumps(verdict.plain(), indent=2) + "\n")
    return verdict


def _held_a_gate(out: Path) -> bool:
    return (out / "gate.json").exists() or (out / "candidate").is_dir()


def _check_comparable(new: AuditJob, old: AuditJob | None) -> None:
    if new.survey.mapping is None:
        raise InputError(
            "A gate needs labelled rows: by its own predictions, a model that always says the same "
            "would be perfect. Name them with --label-column."
        )
    if old is not None:
        rows = [{(t.row, t.token_start) for t in job.survey.targets} for job in (new, old)]
        if rows[0] != rows[1]:
            raise InputError("The goal picks other rows for each model. Give both the same labels.")
