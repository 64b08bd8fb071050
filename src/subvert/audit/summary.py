"""An audit's summary, of which summary.json, the report and the terminal's lines are views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from subvert.audit.conclusions import conclusions
from subvert.audit.figures import Figures, audit_figures
from subvert.audit.files import Run, SideResults
from subvert.audit.metadata import AuditMetadata
from subvert.audit.next_step import NextStep, next_step
from subvert.storage import store


@dataclass(frozen=True)
class Summary(Figures):
    """The figures, with the sentences and the advice that follow from them."""

    conclusions: Mapping[str, str]  # by heading
    next: NextStep

    def plain(self) -> dict[str, Any]:
        """Give the mapping that summary.json holds, which has a key for each field."""
        return store.stamp_of("summary", vars(self))


def summarise(
    runs: Sequence[Run], metadata: AuditMetadata, side: SideResults, caveats: Sequence[str] = ()
) -> Summary:
    figures = audit_figures(runs, metadata, side, caveats)
    return Summary(
        **vars(figures),
        conclusions=conclusions(runs[-1], side, figures),
        next=next_step(figures, metadata),
    )
