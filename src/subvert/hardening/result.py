"""A model before and after hardening, each under a fresh attack on the same held-out rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from subvert.attacks.catalogue import DEFAULT_ATTACK
from subvert.audit.result import Audit
from subvert.audit.summary import attacks_run, caps, other_settings
from subvert.gating.pairing import ATTACKED, FIGURES, NOISY, change_in, value_of
from subvert.reporting.change import Change
from subvert.reporting.markdown import markdown
from subvert.reporting.noise_loss import percent
from subvert.reporting.rates import Rate
from subvert.reporting.sheet import Sheet
from subvert.storage import store

_HIDDEN = 0.25  # of the survivors: an attack without gradients that breaks more is warned of


@dataclass(frozen=True)
class Hardening:
    folder: Path  # of the new model
    audits: Mapping[str, Audit]  # `before`, `after`, and those two behind any defences
    two_edits: Mapping[str, Audit] = field(default_factory=dict)  # `before` and `after`
    without_gradients: tuple[str, Rate] | None = None  # an attack, and the survivors that it broke
    trained_share: float = 1.0  # of the blend of the trained weights with the old ones
    left_out: Sequence[str] = ()  # checks, for lack of time

    @property
    def before(self) -> Audit:
        return self.audits["before"]

    @property
    def after(self) -> Audit:
        return self.audits["after"]

    def change(self, figure: str, name: str = "after") -> Change:
        """Compare a model's `clean_accuracy` or `accuracy_under_attack` with the old one's."""
        return cast(Change, change_in(figure, self.before, self.audits[name]))

    @property
    def warnings(self) -> list[str]:
        """List what to know before using the new model."""
        found = []
        if self.trained_share < 1 and self.change(ATTACKED).value <= 0:
            found.append(
                "The blend that keeps the clean accuracy is no more robust than the old model. "
                "Train again with more rows, or with a lower --learning-rate."
            )
        attack, broken = self.without_gradients or ("", Rate(0, 0))
        if (broken.value or 0) > _HIDDEN and broken.count > 1:
            found.append(
                f"Without gradients, {attack} broke {broken} of the targets that withstood "
                f"{DEFAULT_ATTACK}. So the new model is weaker than {DEFAULT_ATTACK} shows: judge "
                f"it with --attack {DEFAULT_ATTACK} --attack {attack.split()[0]}."
            )
        return found

    @property
    def markdown(self) -> str:
        rows = [
            *self._rows("clean_accuracy", FIGURES["clean_accuracy"], self.audits),
            *self._noise_rows(),
            *self._rows(ATTACKED, FIGURES[ATTACKED], self.audits),
            *self._rows(ATTACKED, "Accuracy under two edits", self.two_edits),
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
        if self.without_gradients:
            attack, broken = self.without_gradients
            notes.append(f"Of the new model's survivors that {attack} tried, it broke {broken}.")
        if self.trained_share < 1:
            notes.append(
                f"To keep its clean accuracy, the new model is a blend of {self.trained_share:.0%} "
                "trained weights with the old ones, chosen on rows that neither trained nor judged."
            )
        notes += [f"There was no time for {what}." for what in self.left_out]
        notes += [f"{name}: {c}" for name, a in self.audits.items() for c in a.summary["caveats"]]
        headings = ("Figure", "Model", "Rate", "Change, in points")
        title = f"Hardening {self.before.summary['model']['name']}"
        label = " ".join(f"Warning: {text}" for text in self.warnings)
        return markdown(Sheet(title, headings, rows, 2, notes, label=label))

    @staticmethod
    def _rows(figure: str, heading: str, audits: Mapping[str, Audit]) -> Iterator[list[str]]:
        for name, audit in audits.items():
            change = change_in(figure, audits["before"], audit)
            rate = str(getattr(audit, figure))
            yield [heading, name, rate, "" if name == "before" else str(change)]

    def _noise_rows(self) -> Iterator[list[str]]:
        for name, audit in self.audits.items():
            if audit.noise is not None:
                change = name != "before" and change_in(NOISY, self.before, audit)
                shown = change.points if change else ""
                yield [
                    "Accuracy under everyday noise",
                    name,
                    percent(value_of(NOISY, audit)),
                    shown,
                ]

    def _total(self, key: str) -> int:
        return sum(audit.summary[key] for audit in self.audits.values())

    def plain(self) -> dict[str, Any]:
        models = {
            name: {key: audit.summary[key] for key in (*FIGURES, "errors", "skipped", "untried")}
            | {"accuracy_under_noise": value_of(NOISY, audit)}
            for name, audit in self.audits.items()
        }
        for name, audit in self.two_edits.items():
            models[name]["accuracy_under_two_edits"] = audit.summary[ATTACKED]
        found = self.without_gradients
        checks = {
            "warnings": self.warnings,
            "trained_share": self.trained_share,
            "without_gradients": found and {"attack": found[0], **found[1].plain()},
            "left_out": list(self.left_out),
        }
        stamp = {"kind": "hardening", "format_version": store.FORMAT_VERSION}
        return {**stamp, "models": models, **checks}
