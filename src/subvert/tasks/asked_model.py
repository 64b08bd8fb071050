"""What a task may ask of a model. Victims offer it, so the tasks need not import `models`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from subvert.records import Target
from subvert.tasks.goal import Offsets

if TYPE_CHECKING:
    from subvert.tasks.tagging.span_goals import Spans


class AskedModel(Protocol):
    name: str
    labels: tuple[str, ...]
    learns_labels: bool  # whether its labels are only those that its answers have shown
    gives_spans: bool  # whether it finds entities by its own rules, and so has `own_spans`

    def defended(self, text: str) -> str:
        """Pass a text through the model's defence, if it has one."""

    def name_tags(self, names: Mapping[str, str]) -> None:
        """Rename the outputs whose own labels do not say which tag they stand for."""

    def predictions(
        self, targets: Sequence[Target], texts: Sequence[str] | None = None, lenient: bool = False
    ) -> list[str | None]:
        """Predict each target's label. If `lenient`, a failure gives None and no error."""

    def own_spans(self, texts: Sequence[str]) -> Sequence["Spans"]:
        """Find the entities in texts that have passed through the defence."""

    def piece_outputs(self, texts: Sequence[str]) -> list[tuple[Offsets, list[int]]]:
        """For each defended text, give a network's pieces and its best output at each."""
