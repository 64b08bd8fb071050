"""Writes an audit's folder: outcomes, metrics, the summary and the report."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from subvert.audit.files import AuditFiles, Run
from subvert.audit.report import report_page
from subvert.audit.result import Audit
from subvert.audit.review import remove_untouched_review, write_review
from subvert.audit.summary import summarise
from subvert.errors import InputError
from subvert.operations.measure import measure
from subvert.records import Outcome
from subvert.runner.journal import Journal
from subvert.settings.base import Settings
from subvert.settings.run import Hardware
from subvert.storage import disk, store

_REMEDY = "Choose another --out, or add --overwrite to attack afresh."
_REPORT_TITLE = b"<title>subvert: audit of"


class AuditFolder:
    def __init__(self, path: Path, note: Callable[[str], None] = print) -> None:
        self.files, self._note = AuditFiles(path), note
        self.journal = Journal(path / "progress.jsonl")

    def claim(self, request: Mapping[str, Any], overwrite: bool) -> None:
        """Make sure that writing here works, and loses nothing."""
        files = self.files
        disk.check_writable(files.folder)
        if (metrics := files.entity_counts.parent).is_file():
            raise InputError(f"{metrics} is in the way. Move it, or choose another --out.")
        earlier = self.journal.request()
        if overwrite:
            return
        if earlier is None and files.outcomes.exists():
            earlier = files.about().get("request", {})
        if earlier is not None:
            disk.check_same_request(files.folder, earlier, request, _REMEDY)
        elif others := self._foreign():
            raise InputError(
                f"{others[0]} is in the way. Choose another --out, or add --overwrite, which "
                "keeps it under another name."
            )

    def is_finished(self) -> bool:
        """A run with errors keeps its journal, so that only they are tried again."""
        return self.files.outcomes.exists() and not self.journal.path.exists()

    def write_outcomes(self, outcomes: Sequence[Outcome], about: Mapping[str, Any]) -> None:
        files = self.files
        with suppress(InputError):  # without the old outcomes, it cannot be told to be untouched
            remove_untouched_review(files.runs()[-1], files.review)
        self._set_foreign_aside()
        for path in self._replaced():
            path.unlink(missing_ok=True)
        store.write_table(files.outcomes, store.outcome_table(outcomes), "outcomes", about)

    def write_counts(self, kind: str, count: Callable[[Any], pa.Table]) -> None:
        """`count` gets the successes of each run."""
        tables = []
        for run in self.files.runs():
            if run.saw_all:
                counts = count(run.successes.to_dict("records"))
                tables.append(counts.append_column("run", pa.repeat(run.name, len(counts))))
        store.write_table(self.files.metric(kind), pa.concat_tables(tables), "metric")

    def measure(self, metrics: Mapping[str, Settings], hardware: Hardware) -> Audit:
        """Add these metrics, and write all that follows from the outcomes."""
        files = self.files
        files.about()  # refuses a folder with no outcomes, before any file is moved
        self._set_foreign_aside()
        for name, settings in metrics.items():
            measure(name, settings, files.outcomes, files.metric(name), hardware)
        runs = files.runs()
        audit = read_audit(files, runs, write_review(runs[-1], files.review))
        disk.write_json(files.summary, audit.summary)
        disk.write_text(files.report, audit.html)
        return audit

    def _replaced(self) -> list[Path]:
        """By new outcomes. A review is not among them, since it may hold a person's work."""
        return [path for path in self.files.derived() if path != self.files.review]

    def _foreign(self) -> list[Path]:
        """Files under an audit's names that no audit wrote."""
        paths = (self.files.outcomes, *self._replaced())
        return [path for path in paths if path.exists() and not _is_ours(path)]

    def _set_foreign_aside(self) -> None:
        for path in self._foreign():
            free = next(other for other in disk.numbered(path) if not other.exists())
            path.rename(free)
            self._note(f"{path} is damaged or is not subvert's. It is kept as {free.name}.")


def read_audit(
    files: AuditFiles, runs: Sequence[Run] | None = None, caveats: Sequence[str] = ()
) -> Audit:
    """From its Parquet files. Nothing is written."""
    runs, side = runs or files.runs(), files.side_results()
    summary = summarise(runs, files.about(), side)
    summary["caveats"] += caveats
    outcomes = store.read_table(files.outcomes, "outcomes").to_pandas()
    return Audit(outcomes, summary, report_page(runs, summary), runs, side.noise)


def _is_ours(path: Path) -> bool:
    try:
        if path.suffix == ".parquet":
            return bool(store.read_stamp(pq.read_schema(path)))
        if path.suffix == ".json":
            return json.loads(path.read_bytes()).keys() >= {"kind", "format_version"}
        return _REPORT_TITLE in path.read_bytes()
    except (OSError, ValueError, AttributeError):
        return False
