"""The result of `subvert.tricks`, and the folder that holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from subvert.noisy_text.tricks import FILE_KIND, FILE_NAME, Trick
from subvert.reporting.markdown import ShownAsMarkdown
from subvert.reporting.rates import Rate
from subvert.reporting.sheet import Sheet
from subvert.storage import store
from subvert.storage.metadata import ModelRecord
from subvert.storage.output_folder import OutputFolder
from subvert.text import show_invisible

_HEADINGS = ("Class", "Kind", "Trick", "Clean recall", "Recall under the trick")


@dataclass(frozen=True, kw_only=True)
class MeasuredTrick(Trick):
    """A trick, and the share of its class that keeps the label with and without it."""

    searched_recall: Rate  # on the rows of the search, which flatter the trick
    clean_recall: Rate  # on the other rows
    recall: Rate  # on the other rows, under the trick
    unanswered: int  # other rows that got no label, and are in neither rate


@dataclass(frozen=True)
class TricksConditions:
    data: str
    columns: Mapping[str, str]
    settings: Mapping[str, Any]
    goal: str
    searched_rows: Sequence[int]
    calls: int  # texts that the model read in full
    caveats: Sequence[str]


@dataclass(frozen=True, repr=False, eq=False)
class Tricks(ShownAsMarkdown):
    tricks: Sequence[MeasuredTrick]  # best first, by the rows of the search
    model: ModelRecord
    conditions: TricksConditions

    @property
    def best(self) -> MeasuredTrick:
        return self.tricks[0]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Give the mapping that tricks.json holds."""
        values = {"tricks": self.tricks, "model": self.model, **vars(self.conditions)}
        return store.stamp_of(FILE_KIND, values)

    @property
    def sheet(self) -> Sheet:
        rows = [
            [t.label, t.kind.value, show_invisible(str(t)), str(t.clean_recall), str(t.recall)]
            for t in self.tricks
        ]
        notes = [
            "Recall is the share of a class's rows that get its label, with a 95% interval. It is "
            "measured on rows that the search never saw. The tricks are in the order of their "
            f"success on the {len(self.conditions.searched_rows):,} rows that it did see.",
            f"What counts as a wrong answer: {self.conditions.goal}.",
        ]
        if count := sum(trick.unanswered for trick in self.tricks):
            notes.append(f"Texts that got an error or no label, and are left out: {count:,}.")
        title = f"Tricks against {self.model.name}"
        return Sheet(title, _HEADINGS, rows, 3, [*notes, *self.conditions.caveats])


class TricksFolder(OutputFolder):
    def outputs(self) -> list[Path]:
        return [self.path / FILE_NAME, self.path / "tricks.md"]
