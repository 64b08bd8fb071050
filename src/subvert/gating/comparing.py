"""`subvert compare`: several audits of the same rows, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from subvert.audit.describing import attacks_run, caps
from subvert.audit.files import AuditFiles, no_result
from subvert.audit.folder import read_audit
from subvert.audit.result import Audit
from subvert.errors import InputError
from subvert.gating import pairing
from subvert.reporting.markdown import ShownAsMarkdown
from subvert.reporting.rates import percent
from subvert.reporting.sheet import Sheet

_HEADINGS = ("Figure", "Audit", "Value", "Change, in points")


@dataclass(frozen=True, repr=False)
class Comparison(ShownAsMarkdown):
    figures: Sequence[Mapping[str, Any]]  # for each audit and figure, its value and its change
    sheet: Sheet


def compare_audits(folders: Sequence[Path]) -> Comparison:
    if len(folders) < 2:
        raise InputError("Name at least two audits to compare.")
    audits = [read_audit(AuditFiles(folder)) for folder in folders]
    requests = [AuditFiles(folder).metadata().request for folder in folders]
    first, notes = audits[0], list[str]()
    targets = pairing.target_keys(first.overall.outcomes)
    for folder, audit, request in zip(folders, audits, requests, strict=True):
        if not audit.has_result:
            raise no_result(folder)
        if pairing.target_keys(audit.overall.outcomes) != targets:
            raise InputError(
                f"{folder} and {folders[0]} are not of the same rows and labels. Attack with the "
                "same data, goal, --limit and --seed."
            )
        notes.append(_describe(folder, audit, pairing.differing_settings(requests[0], request)))
    notes.append("A change is against the first audit, target by target, with a 95% interval.")
    figures, rows = list[dict[str, Any]](), list[list[str]]()
    for figure, heading in pairing.HEADINGS.items():
        for folder, audit in zip(folders, audits, strict=True):
            value = pairing.value_of(figure, audit)
            if value is None and figure == pairing.NOISY:
                continue
            change = None if audit is first else pairing.change_in(figure, first, audit)
            named = {"audit": str(folder), "figure": heading}
            figures.append({**named, "value": value, "change": change and change.bounds()})
            shown = percent(value)
            if figure == pairing.ATTACKED and audit.is_upper_bound:
                shown = f"at most {shown}"
            rows.append([heading, str(folder), shown, change.points if change else ""])
    return Comparison(figures, Sheet("Audits side by side", _HEADINGS, rows, 2, notes))


def _describe(folder: Path, audit: Audit, differing: Sequence[str]) -> str:
    figures = audit.figures
    note = (
        f"{folder}: {figures.model.name}, attacked with {attacks_run(figures)}. Caps: "
        f"{caps(figures)}. Errors: {figures.errors}. Not attacked: {figures.untried}."
    )
    if differing:
        note += f" Its settings differ from the first audit's in {', '.join(differing[:4])}."
    return note
