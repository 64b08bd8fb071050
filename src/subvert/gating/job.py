"""Attack a candidate and its baseline alike, and judge the candidate."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from subvert.audit.files import AuditFiles
from subvert.audit.job import AuditJob
from subvert.errors import InputError, ModelError, first_line
from subvert.gating import fairness, gate_notes
from subvert.gating.checks import disguise_checks
from subvert.gating.disguised import DisguiseTrial
from subvert.gating.judging import Tested, judge
from subvert.gating.saved_baseline import SavedBaseline
from subvert.gating.settings import GateSettings, with_gate_defaults
from subvert.gating.verdict import Verdict
from subvert.gating.verifying import Contest
from subvert.operations.disguising import Disguise
from subvert.operations.model_kinds import Function, GivenModel, SavedNetwork
from subvert.operations.options import NO_DEFENCE, AttackOptions
from subvert.operations.source import Source
from subvert.operations.terminal import Terminal


def run_gate(
    candidate: GivenModel,
    baseline: GivenModel | None,
    source: Source,
    settings: AttackOptions,
    rules: GateSettings,
    out: Path,
    proxy: GivenModel | None,
    terminal: Terminal,
    disguises: Sequence[Disguise] = (),
) -> Verdict:
    """Judge the candidate in `out`, which the caller holds. Only the candidate is defended."""
    started = time.perf_counter()
    _check_request(baseline, settings, rules)
    settings = with_gate_defaults(settings).changed(overwrite=True)
    # Until it is opened, the folder of an earlier audit looks like a model's.
    saved = SavedBaseline.named(baseline.name) if isinstance(baseline, SavedNetwork) else None
    if disguises and baseline is None and rules.min_accuracy_under_attack is None:
        raise InputError("--kind needs --baseline, or the floor --min-accuracy-under-attack.")
    old, caps = None, [model.max_calls for model in (candidate, baseline) if model]
    if disguises:
        candidate = _with_half_the_calls(candidate)
        baseline = baseline and _with_half_the_calls(baseline)
    # No check reads what slips do to a filter's harmless texts, and those are most of its rows.
    prepare = partial(AuditJob, proxy=proxy, terminal=terminal, with_slips=False)
    try:
        if baseline is not None and saved is None:
            old = prepare(baseline, source, settings.changed(**NO_DEFENCE), out / "baseline")
        # The baseline settles how labels are read. A candidate that disagrees with it is wrong.
        trusted = baseline is not None
        new = prepare(candidate, source, settings, out / "candidate", labels_known=trusted)
    except ModelError as error:
        return Verdict.without_figures(first_line(error))
    if new.clean.mapping is None:
        raise InputError(
            "A gate needs labelled rows: by its own predictions, a model that always says the same "
            "would be perfect. Name them with --label-column."
        )
    marks, old_marks, before, remarks = new.clean_marks(), None, None, []
    if old is not None:
        fairness.check_comparable(new, old)
        old_marks = fairness.paired_marks(marks, old.clean_marks())
        if not settings.allows_one_edit or settings.verify == "none":
            remarks = fairness.equalise_access(new, old)
    elif saved is not None:
        before = saved.standing_in(new, bool(settings.noise))
        old_marks = before.marks
        remarks = [f"The baseline in {saved.files.folder} was not attacked again."]
    if old_marks is not None:
        fairness.check_mapping(old_marks, settings.map_label)
    jobs = [new] if old is None else [new, old]
    known = saved.disguised_answers() if saved and disguises else None
    trial = DisguiseTrial(jobs, disguises, settings.seed, known)
    with new.searched(), nullcontext() if old is None else old.searched():
        # A network shares its own flips, also those that its saved audit did not look for.
        is_same = saved is not None and saved.is_of(new)
        contest = Contest(new, new if is_same else old or before, old_marks, rules, terminal)
        contest.settle(settings.verify)
        if old is not None and old_marks is not None:
            before = Tested(old.finish(), old_marks)
        after = Tested(new.finish(), marks)
        verdict = judge(after, after if is_same else before, rules, contest.places)
    if disguises:
        for job, cap in zip(jobs, caps, strict=False):
            job.victim.max_calls = cap
        checks = disguise_checks(trial.run(terminal), rules)
        verdict = replace(verdict, checks=[*verdict.checks, *checks])
        trial.answers.write(AuditFiles(out / "candidate").disguise_trial)
    if gate_notes.UNVERIFIED in verdict.notes and (shortfall := contest.shortfall()):
        verdict = replace(verdict, remarks=[shortfall, *verdict.remarks])
    seconds = time.perf_counter() - started
    return replace(verdict, remarks=[*verdict.remarks, *remarks], seconds=seconds)


def _with_half_the_calls(model: GivenModel) -> GivenModel:
    """Keep half of a function's calls from the attack, for the disguises."""
    if isinstance(model, Function) and model.max_calls:
        return replace(model, max_calls=model.max_calls // 2)
    return model


def _check_request(
    baseline: GivenModel | None, settings: AttackOptions, rules: GateSettings
) -> None:
    floors = (rules.min_clean_accuracy, rules.min_accuracy_under_attack)
    if baseline is None and floors == (None, None):
        raise InputError(
            "A gate needs --baseline MODEL, or a floor such as --min-accuracy-under-attack 0.3."
        )
    if settings.noise and baseline is None:
        raise InputError("The check on noise compares with a baseline. Add one, or drop --noise.")
