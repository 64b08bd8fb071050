"""A model before and after hardening, each under a fresh attack on the same held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from subvert import store
from subvert.tables.audit.report import caps
from subvert.tables.audit.result import Audit
from subvert.tables.audit.verdict import FIGURES, Change, held
from subvert.tables.render import Sheet, markdown


@dataclass(frozen=True)
class Hardening:
    folder: Path  # of the new model
    audits: Mapping[str, Audit]  # `before`, `after`, and those two behind any defences

    @property
    def before(self) -> Audit:
        return self.audits["before"]

    @property
    def after(self) -> Audit:
        return self.audits["after"]

    def change(self, figure: str, name: str = "after") -> Change:
        """From before. `figure` is `clean_accuracy` or `accuracy_under_attack`."""
        return Change.between(held(self.before)[figure], held(self.audits[name])[figure])

    @property
    def markdown(self) -> str:
        rows = [
            [
                heading,
                name,
                str(getattr(audit, figure)),
                "" if audit is self.before else str(self.change(figure, name)),
            ]
            for figure, heading in FIGURES.items()
            for name, audit in self.audits.items()
        ]
        summary, errors = self.after.summary, sum(a.summary["errors"] for a in self.audits.values())
        note = (
            f"Each model was attacked afresh with {', '.join(summary['attacks'])}, on "
            f"{summary['data']['targets']} targets that training never saw. Caps: {caps(summary)}. "
            f"Errors: {errors}. Brackets hold 95% intervals, paired for changes."
        )
        headings = ("Figure", "Model", "Rate", "Change, in points")
        return markdown(
            Sheet(f"Hardening {self.before.summary['model']['name']}", headings, rows, 2, [note])
        )

    def plain(self) -> dict[str, Any]:
        models = {
            name: {key: audit.summary[key] for key in (*FIGURES, "errors", "skipped")}
            for name, audit in self.audits.items()
        }
        return {"kind": "hardening", "format_version": store.FORMAT_VERSION, "models": models}
