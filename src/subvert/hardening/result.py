"""A model before and after hardening, each under a fresh attack on the same test rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from subvert.audit.describing import attacks_run, caps, other_settings
from subvert.audit.result import Audit
from subvert.gating.pairing import (
    ATTACKED,
    CLEAN,
    FALSE_ALARMS,
    FIGURES,
    NOISY,
    RECALL,
    change_in,
    value_of,
)
from subvert.reporting.change import Change, rate_of
from subvert.reporting.markdown import markdown
from subvert.reporting.one_edit import Basis, OneEditAccuracy
from subvert.reporting.rates import percent
from subvert.reporting.sheet import Sheet
from subvert.storage import store

if TYPE_CHECKING:  # it imports torch
    from subvert.gating.disguised import UnderDisguise

WITHOUT_FRONT_END = "after, without its front end"
_HEADINGS = ("Figure", "Model", "Rate", "Change, in points")
_IN_THE_SUMMARY = (*FIGURES, "one_edit_accuracy", "filter", "errors", "skipped", "untried")


@dataclass(frozen=True)
class Hardening:
    folder: Path  # holds the new model
    audits: Mapping[str, Audit]  # `before` and `after`, and those with other defences or none
    two_edits: Mapping[str, Audit] = field(default_factory=dict)  # `before` and `after`
    trained_share: float = 1.0  # the rest of the blend is the old weights
    left_out: Sequence[str] = ()  # the checks for which there was no time
    disguises: Sequence["UnderDisguise"] = ()  # each has the results after, and then before
    takes_front_end: bool = False  # whether the model is of a kind that can have one

    @property
    def before(self) -> Audit:
        return self.audits["before"]

    @property
    def after(self) -> Audit:
        return self.audits["after"]

    @property
    def one_edit_accuracy(self) -> dict[str, OneEditAccuracy]:
        """Give each model's true accuracy under one edit, as far as it was verified."""
        return {name: audit.figures.one_edit_accuracy for name, audit in self.audits.items()}

    def change(self, figure: str, name: str = "after") -> Change:
        """Compare a model's `clean_accuracy` or `accuracy_under_attack` with the old one's."""
        return cast(Change, change_in(figure, self.before, self.audits[name]))

    @property
    def warnings(self) -> list[str]:
        """List what to know before using the new model."""
        if self.trained_share < 1 and self.change(ATTACKED).value <= 0:
            return [
                "The blend that keeps the clean accuracy is no more robust than the old model. "
                "Train again with more rows, or with a lower --learning-rate."
            ]
        return []

    @property
    def card(self) -> str:
        """Write the model folder's README, which says how to load it and how it was judged."""
        if self._has_front_end:
            loading = (
                "These weights were trained and judged behind a front end, `front_end.json`, which "
                "reads each text as known English words. Load both with `subvert.load(FOLDER)`. "
                "`transformers` by itself loads the weights alone, and the table gives their "
                f'figures as "{WITHOUT_FRONT_END}".'
            )
        else:
            loading = "Load this folder like any `transformers` model."
        return f"# A model hardened by subvert\n\n{loading}\n\n{self.markdown}"

    @property
    def markdown(self) -> str:
        figures, rows = self.one_edit_accuracy, list[list[str]]()
        opening = [f"Warning: {text}" for text in self.warnings]
        measure = "Recall" if self.after.figures.filter else "Accuracy"
        if figures["after"].rules is not None:  # the attack that judged made single edits
            preset = self.after.figures.data.changed_settings.get("preset")
            edit = "one believable slip" if preset else "one edit"
            heading = f"{measure} under {edit}"
            opening.append(f"{heading}. Before: {figures['before']}. After: {figures['after']}.")
            rows += self._one_edit_rows(heading)
        rows += self._rows(CLEAN, FIGURES[CLEAN], self.audits)
        if own := self.after.figures.filter:
            rows += self._rows(RECALL, "Recall", self.audits)
            if own.false_alarms.total:
                rows += self._rows(FALSE_ALARMS, "False alarms", self.audits)
        rows += self._noise_rows()
        if figures["after"].rules is None or not self._is_paired("after"):
            rows += self._rows(ATTACKED, f"{measure} under attack", self.audits)
        rows += self._rows(ATTACKED, f"{measure} under two edits", self.two_edits)
        for each in self.disguises:
            new, old = each.results
            change = Change.between(old.counted, new.counted, new.rows)
            rows.append([each.heading, "before", str(rate_of(old.counted, old.rows)), ""])
            rows.append([each.heading, "after", str(rate_of(new.counted, new.rows)), str(change)])
        title = f"Hardening {self.before.figures.model.name}"
        return markdown(Sheet(title, _HEADINGS, rows, 2, self._notes(), label=" ".join(opening)))

    def plain(self) -> dict[str, Any]:
        models: dict[str, dict[str, Any]] = {
            name: {key: audit.summary[key] for key in _IN_THE_SUMMARY}
            | {NOISY: value_of(NOISY, audit)}
            for name, audit in self.audits.items()
        }
        for name, audit in self.two_edits.items():
            models[name]["accuracy_under_two_edits"] = audit.summary[ATTACKED]
        for each in self.disguises:
            for name, own in zip(("after", "before"), each.results, strict=True):
                rate = rate_of(own.counted, own.rows).plain()
                models[name].setdefault("under_disguises", {})[each.disguise] = rate
        summary = {
            "models": models,
            "trained_share": self.trained_share,
            "warnings": self.warnings,
            "left_out": list(self.left_out),
        }
        return store.stamp_of("hardening", summary)

    @property
    def _has_front_end(self) -> bool:
        return WITHOUT_FRONT_END in self.audits

    def _is_paired(self, name: str) -> bool:
        """Tell whether it is known of every target if it holds, in this audit and the old one."""
        bases = {self.one_edit_accuracy[each].basis for each in ("before", name)}
        return name != "before" and bases <= {Basis.EXACT, Basis.SCREENED}

    def _one_edit_rows(self, heading: str) -> Iterator[list[str]]:
        for name, figure in self.one_edit_accuracy.items():
            change = str(self.change(ATTACKED, name)) if self._is_paired(name) else ""
            yield [heading, name, str(figure), change]

    @staticmethod
    def _rows(figure: str, heading: str, audits: Mapping[str, Audit]) -> Iterator[list[str]]:
        for name, audit in audits.items():
            rate = str(getattr(audit if figure in FIGURES else audit.figures.filter, figure))
            if figure == ATTACKED:  # a stronger search may break more
                rate = f"at most {rate}"
            change = "" if name == "before" else str(change_in(figure, audits["before"], audit))
            yield [heading, name, rate, change]

    def _noise_rows(self) -> Iterator[list[str]]:
        for name, audit in self.audits.items():
            if audit.noise is not None:
                change = None if name == "before" else change_in(NOISY, self.before, audit)
                rate = percent(value_of(NOISY, audit))
                yield ["Accuracy under everyday noise", name, rate, change.points if change else ""]

    def _notes(self) -> list[str]:
        summary, figures = self.after.figures, self.one_edit_accuracy
        attack = (
            f"Each model was attacked afresh with {attacks_run(summary)}, on "
            f"{summary.data.targets} targets that training never saw. Caps: {caps(summary)}."
        )
        if others := other_settings(summary):
            attack += f" Other settings: {others}."
        if (two := self.two_edits.get("after")) and two.figures.data.targets < summary.data.targets:
            attack += (
                f" The attack with two edits had only {two.figures.data.targets} of those targets, "
                "so its rates do not compare with the others."
            )
        notes = [
            attack,
            f"Errors: {self._total('errors')}. Not attacked: {self._total('untried')}. "
            "Brackets hold 95% intervals, paired for changes.",
        ]
        if rules := figures["after"].rules:
            notes.append(f"The single edits: {rules.rstrip('.')}.")
            notes += [
                f"{name}: {figure.checked} of the search's {figure.survivors} survivors were drawn "
                f"for verification, and {figure.broken} of those broke."
                for name, figure in figures.items()
                if figure.checked
            ]
        if self.trained_share < 1:
            notes.append(
                f"To keep its clean accuracy, the new model is a blend of {self.trained_share:.0%} "
                "trained weights with the old ones, chosen on rows that neither trained nor judged."
            )
        if self._has_front_end:
            notes.append(
                "The new model reads each text through its front end. Serve it with subvert.load, "
                "since transformers by itself loads the weights without it."
            )
        elif self.takes_front_end:
            notes.append(
                "The next step is to harden with --defence vocabulary, which trains behind a front "
                "end that mends each English text. Its result is checked exactly."
            )
        notes += [f"There was no time for {what}." for what in self.left_out]
        for name, audit in self.audits.items():
            notes += [f"{name}: {caveat}" for caveat in audit.figures.caveats]
        return notes

    def _total(self, key: str) -> int:
        return sum(getattr(audit.figures, key) for audit in self.audits.values())
