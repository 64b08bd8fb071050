"""The sentences under a gate's table: why a check did not pass, and what was run."""

from collections.abc import Iterator

import pandas as pd

from subvert.audit.describing import attacks_run, caps, other_settings
from subvert.audit.result import Audit
from subvert.gating.pairing import ATTACKED
from subvert.gating.rules import MIN_ROWS
from subvert.gating.settings import GateSettings
from subvert.reporting import rates
from subvert.reporting.change import rows_to_rule_out
from subvert.tasks.marks import MarkKind

TOO_FEW_ROWS = "There are too few rows to decide. Use more."
UNSETTLED = (
    "The result depends on targets that were not really attacked: no edit could be tried, or the "
    "baseline's answer may be an error message. Raise the cap that stopped the edits, choose an "
    "attack that suits these texts, or name all of a function's labels."
)
UNVERIFIED = (
    "A pass needs survivors that are proven. The candidate's are not, because the calls or queries "
    "ran out, --verify is none, or another check has ruled a pass out. Raise --max-calls or "
    "--max-queries if that is the cause."
)
ONLY_SCREENED = (
    "The survivors were screened, which can miss a flip, and the figure is too near the floor to "
    "allow for that. Give --verify exact, or use more rows."
)
BASELINE_UNVERIFIED = (
    "The result depends on survivors of the baseline that are not verified. Give --baseline its "
    "model and not a saved audit, and allow it enough calls and queries."
)
NOT_ONE_EDIT = (
    "Under these caps survivors cannot be verified, so the figure is only an upper bound, and "
    "clears no floor. Use --max-edits 1 or --preset realistic."
)
CLASS_IN_DOUBT = (
    "The candidate may be worse on a class, which has too few rows to decide. Add rows of it."
)
CLASS_LOST = (
    "The candidate gets none of a class right, or at most half as much as the baseline. That never "
    "passes. If you think that it is chance, add rows of that class."
)
CLASS_FLOOR = (
    "The accuracy or precision of a class is under half the floor for clean accuracy. With no "
    "baseline, that floor is --min-clean-accuracy, or else 0.5."
)
MORE_ALARMS = (
    "The candidate may raise more false alarms. Add harmless rows to decide, or compare both "
    "models at one --false-alarm-rate."
)
ONE_ANSWER = "The candidate gives every row the same answer, so it tells no class from another."
DEFAULT_FLOOR = (
    "The clean answers are wrong more often than right, which the attacked targets do not show. "
    "With no baseline and no --min-clean-accuracy, that does not pass."
)


def too_few_rows(tolerance: float) -> str:
    if not tolerance:
        return "With a tolerance of 0, only a candidate that is shown to be better can pass."
    fewest = max(MIN_ROWS, rows_to_rule_out(tolerance))
    return (
        f"{TOO_FEW_ROWS} Two models that always agree need {fewest} rows, and the more often they "
        "differ, the more they need."
    )


def nothing_shown(figure: str) -> str:
    if figure != ATTACKED:
        return "The candidate got no target right, so there is no evidence for a pass."
    return (
        "A figure under attack is zero, so there is no evidence that the candidate is robust, even "
        "if the baseline did no better."
    )


def commonest_error(audit: Audit) -> str:
    reason = rates.commonest_error(audit.overall.outcomes)
    return f"a run with errors cannot pass. The commonest was: {reason}"


def gate_notes(
    candidate: Audit, baseline: Audit | None, marks: pd.DataFrame, settings: GateSettings
) -> Iterator[str]:
    yield from _describe("Candidate", candidate)
    if baseline is not None:
        yield from _describe("Baseline", baseline)
    figures = candidate.figures
    attacked = f"{figures.data.targets} targets"
    if figures.filter:  # its harmless texts are only checked as they are
        attacked = f"the {figures.filter.recall.total} {figures.filter.positive} texts"
    attack = (
        f"Attacked with {attacks_run(figures)} on {attacked} of "
        f"{figures.data.source}. Goal: {figures.data.goal}. Caps: {caps(figures)}."
    )
    others = other_settings(figures)
    yield f"{attack} Other settings: {others}." if others else attack
    if rules := figures.one_edit_accuracy.rules:
        yield f"An edit is {rules}."
        if figures.survivors.count and not figures.one_edit_accuracy.checked:
            yield "The candidate's survivors were not verified."
    classes = marks["label"][marks["kind"] == MarkKind.RECALL].nunique()
    rows = marks["row"].nunique()
    clean = f"Clean answers were checked on {rows} rows, overall and for each of {classes} classes."
    if added := rows - marks["row"][marks["sampled"]].nunique():
        clean += f" Of those rows, {added} were added to the sample so that each class has enough."
    yield clean
    rule = "Brackets hold 95% intervals."
    if baseline is not None:
        rule += (
            " A change passes if its interval rules out a loss of more than "
            f"{100 * settings.tolerance:g} points."
        )
        if figures.filter:
            rule += " False alarms also fail on a clear rise by more than a quarter."
    yield rule


def _describe(role: str, audit: Audit) -> Iterator[str]:
    figures = audit.figures
    defences = "".join(f", behind {name}" for name in figures.data.defences)
    survivors = str(figures.survivors.count)
    if median := figures.survivors.median_edited_texts:
        survivors += f", after a median of {median:g} edited texts"
    yield (
        f"{role}: {figures.model.name} ({figures.model.fingerprint}){defences}. "
        f"Errors: {figures.errors}. Skipped: {figures.skipped}. "
        f"Not attacked: {figures.untried}. Survivors: {survivors}."
    )
    yield from (f"{role}: {caveat}" for caveat in figures.caveats)
