"""Write an audit's folder: outcomes, metrics, the summary and the report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from subvert.audit.files import AuditFiles, Run
from subvert.audit.metadata import AuditMetadata
from subvert.audit.result import Audit
from subvert.audit.review import remove_untouched_review, write_review
from subvert.audit.summary import summarise
from subvert.errors import InputError
from subvert.identity.request import Request
from subvert.operations.measure import measure
from subvert.records import Outcome
from subvert.runner.journal import Journal
from subvert.settings.base import Settings
from subvert.settings.run import Hardware
from subvert.storage import disk, store
from subvert.storage.frames import read_frame
from subvert.storage.output_folder import OutputFolder, check_not_inputs, in_the_way

_REMEDY = "Choose another --out, or add --overwrite to attack afresh."
_REPORT_TITLE = b"<title>subvert: audit of"


class AuditFolder(OutputFolder):
    """An audit's folder. `request` identifies the attack to run; it is None for adding metrics."""

    def __init__(
        self,
        path: Path,
        request: Request | None = None,
        inputs: Iterable[object] = (),
        overwrite: bool = False,
        note: Callable[[str], None] = print,
    ) -> None:
        super().__init__(path, inputs, overwrite, note)
        self.files, self.journal = AuditFiles(self.path), Journal(self.path / "progress.jsonl")
        self._request = request

    def outputs(self) -> list[Path]:
        return [self.files.outcomes, *self.files.derived()]

    def check_inputs(self) -> None:
        check_not_inputs([*self.outputs(), self.files.review, self.journal.path], self._inputs)

    def check_contents(self) -> None:
        files = self.files
        if files.metrics.is_file():
            raise InputError(f"{files.metrics} is in the way. Move it, or choose another --out.")
        if self._request is None:
            return
        earlier = self.journal.request()
        if self._overwrite:
            return
        if earlier is None and files.outcomes.exists():
            earlier = files.metadata().request
        if earlier is not None:
            self._request.check_same(earlier, self.path, _REMEDY)
        elif others := self.foreign_files():
            raise in_the_way(others[0])

    def is_ours(self, path: Path) -> bool:
        if path == self.files.report:
            return path.is_file() and _REPORT_TITLE in path.read_bytes()
        return super().is_ours(path)

    def is_finished(self) -> bool:
        """Tell whether nothing is left to attack. A run with errors keeps its journal."""
        return self.files.outcomes.exists() and not self.journal.path.exists()

    def write_outcomes(self, outcomes: Sequence[Outcome], metadata: AuditMetadata) -> None:
        files = self.files
        with suppress(InputError):  # only the old outcomes can show that a review is untouched
            remove_untouched_review(files.overall(), files.review)
        self.set_foreign_files_aside()
        for path in self.files.derived():
            path.unlink(missing_ok=True)
        store.write_outcomes(files.outcomes, outcomes, metadata.plain())

    def write_counts(self, kind: str, count: Callable[[Any], pa.Table]) -> None:
        """Store the table that `count` makes from the successes of each run."""
        tables = []
        for run in self.files.runs():
            if run.saw_all:
                counts = count(run.successes.to_dict("records"))
                tables.append(counts.append_column("run", pa.repeat(run.name, len(counts))))
        store.write_table(self.files.metric(kind), pa.concat_tables(tables), "metric")

    def measure(self, metrics: Mapping[str, Settings], hardware: Hardware) -> Audit:
        """Add these metrics, and write all that follows from the outcomes."""
        files = self.files
        files.metadata()  # refuses a folder with no outcomes, before any file is moved
        self.set_foreign_files_aside()
        for name, settings in metrics.items():
            measure(name, settings, files.outcomes, files.metric(name), hardware)
        if disk.is_scratch(self.path):  # the report and the review take longer than a small audit
            return read_audit(files)
        runs = files.runs()
        audit = read_audit(files, runs, write_review(runs[-1], files.review))
        disk.write_json(files.summary, audit.summary)
        disk.write_text(files.report, audit.html)
        return audit


def read_audit(
    files: AuditFiles, runs: Sequence[Run] | None = None, caveats: Sequence[str] = ()
) -> Audit:
    """Build an audit from its Parquet files, and write nothing."""
    runs, side = runs or files.runs(), files.side_results()
    summary = summarise(runs, files.metadata(), side, caveats)
    outcomes = read_frame(files.outcomes, "outcomes")
    return Audit(outcomes, summary, runs, side.noise)
