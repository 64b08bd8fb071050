"""A model before and after hardening, each under a fresh attack on the same held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from subvert.audit.result import Audit
from subvert.audit.summary import attacks_run, caps, other_settings
from subvert.gating.verdict import FIGURES, Change, held
from subvert.reporting.markdown import markdown
from subvert.reporting.sheet import Sheet
from subvert.storage import store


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
        summary = self.after.summary
        others = other_settings(summary["data"])
        notes = [
            f"Each model was attacked afresh with {attacks_run(summary)}, on "
            f"{summary['data']['targets']} targets that training never saw. Caps: {caps(summary)}."
            + f" Other settings: {others}."
            * bool(others),
            f"Errors: {self._total('errors')}. Not attacked: {self._total('untried')}. "
            "Brackets hold 95% intervals, paired for changes.",
        ]
        notes += [f"{name}: {c}" for name, a in self.audits.items() for c in a.summary["caveats"]]
        headings = ("Figure", "Model", "Rate", "Change, in points")
        return markdown(
            Sheet(f"Hardening {self.before.summary['model']['name']}", headings, rows, 2, notes)
        )

    def _total(self, key: str) -> int:
        return sum(audit.summary[key] for audit in self.audits.values())

    def plain(self) -> dict[str, Any]:
        models = {
            name: {key: audit.summary[key] for key in (*FIGURES, "errors", "skipped", "untried")}
            for name, audit in self.audits.items()
        }
        return {"kind": "hardening", "format_version": store.FORMAT_VERSION, "models": models}
