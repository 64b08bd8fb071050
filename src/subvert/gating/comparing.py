"""Several audits of the same rows, side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from subvert.audit.files import AuditFiles
from subvert.audit.folder import read_audit
from subvert.audit.result import Audit
from subvert.audit.summary import attacks_run, caps
from subvert.errors import InputError
from subvert.gating.targets import differing_settings, noise_change, target_keys
from subvert.gating.verdict import FIGURES, Change, held
from subvert.reporting.markdown import ShownAsMarkdown
from subvert.reporting.noise_loss import is_right, percent, points
from subvert.reporting.sheet import Sheet


@dataclass(frozen=True, repr=False)
class Comparison(ShownAsMarkdown):
    figures: Sequence[Mapping[str, Any]]  # for each audit and figure, its value and its change
    sheet: Sheet


def compare_audits(folders: Sequence[Path]) -> Comparison:
    if len(folders) < 2:
        raise InputError("Name at least two audits to compare.")
    audits = [read_audit(AuditFiles(folder)) for folder in folders]
    requests = [AuditFiles(folder).about().get("request", {}) for folder in folders]
    first, figures, notes = audits[0], list[dict[str, Any]](), list[str]()
    for folder, audit, request in zip(folders, audits, requests, strict=True):
        if target_keys(audit.runs[-1].outcomes) != target_keys(first.runs[-1].outcomes):
            raise InputError(
                f"{folder} and {folders[0]} are not of the same rows and labels. Attack with the "
                "same data, goal, --limit and --seed."
            )
        figures += ({"audit": str(folder), **each} for each in _figures(audit, first))
        about, differing = audit.summary, differing_settings(requests[0], request)
        notes.append(
            f"{folder}: {about['model']['name']}, attacked with {attacks_run(about)}. Caps: "
            f"{caps(about)}. Errors: {about['errors']}. Not attacked: {about['untried']}."
            + f" Its settings differ from the first audit's in {', '.join(differing[:4])}."
            * bool(differing)
        )
    order = list(dict.fromkeys(each["figure"] for each in figures))
    figures.sort(key=lambda each: order.index(each["figure"]))
    rows = [
        [
            f["figure"],
            f["audit"],
            percent(f["value"]),
            points(f["change"], "+") if f["change"] else "",
        ]
        for f in figures
    ]
    notes.append("A change is against the first audit, target by target, with a 95% interval.")
    headings = ("Figure", "Audit", "Value", "Change, in points")
    return Comparison(figures, Sheet("Audits side by side", headings, rows, 2, notes))


def _figures(audit: Audit, first: Audit) -> Iterator[dict[str, Any]]:
    new: pd.DataFrame = held(audit)
    for key, figure in FIGURES.items():
        paired = Change.between(held(first)[key], new[key]) if len(new) else None
        change = paired and dict(
            zip(("value", "low", "high"), (paired.value, *paired.interval), strict=True)
        )
        yield {
            "figure": figure,
            "value": getattr(audit, key).value,
            "change": None if audit is first else change,
        }
    if audit.noise is not None and len(audit.noise):
        change = None if audit is first else noise_change(first.noise, audit.noise)
        yield {
            "figure": "Accuracy under noise",
            "value": float(is_right(audit.noise).mean()),
            "change": change,
        }
