"""Writes an audit's folder: outcomes, metrics, the summary and the report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from subvert import disk, store
from subvert.errors import InputError
from subvert.metrics.entity_f1 import entity_counts
from subvert.metrics.measure import write_metric
from subvert.models.classifier import Classifier
from subvert.records import Example, Outcome
from subvert.runner.journal import Journal
from subvert.settings.run import Hardware
from subvert.tables.audit.files import AuditFiles
from subvert.tables.audit.report import report_page
from subvert.tables.audit.result import Audit
from subvert.tables.audit.review import is_filled_in, write_review
from subvert.tables.audit.summary import summarise

_REMEDY = "Choose another --out, or add --overwrite."


class Folder:
    def __init__(self, path: Path) -> None:
        self.files = AuditFiles(path)
        self.journal = Journal(path / "progress.jsonl")

    def claim(self, request: Mapping[str, Any], overwrite: bool) -> None:
        """Make sure that writing here works, and loses nothing."""
        disk.check_writable(self.files.folder)
        if overwrite:
            return
        earlier = self.journal.request()
        if earlier is None and self.files.outcomes.exists():
            earlier = self.files.about().get("request", {})
        if earlier is not None:
            disk.check_same_request(self.files.folder, earlier, request, _REMEDY)
        elif others := [path for path in self.files.derived() if path.exists()]:
            raise InputError(f"{others[0]} is in the way. {_REMEDY}")

    def is_finished(self) -> bool:
        """A run with errors keeps its journal, so that only they are tried again."""
        return self.files.outcomes.exists() and not self.journal.path.exists()

    def write_outcomes(self, outcomes: Sequence[Outcome], about: Mapping[str, Any]) -> None:
        for path in self.files.derived():
            if path != self.files.review or not is_filled_in(path):
                path.unlink(missing_ok=True)
        store.write_table(self.files.outcomes, store.outcome_table(outcomes), "outcomes", about)

    def count_entities(self, tagger: Classifier, examples: Sequence[Example]) -> None:
        tables = []
        for run in self.files.runs():
            if run.saw_all:
                counts = entity_counts(tagger, examples, run.successes.to_dict("records"))
                tables.append(counts.append_column("run", pa.repeat(run.name, len(counts))))
        store.write_table(self.files.entity_counts, pa.concat_tables(tables), "metric")

    def measure(self, metrics: Mapping[str, Any], hardware: Hardware) -> Audit:
        """Add these metrics, each with its model, and write all that follows from the outcomes."""
        files = self.files
        about = files.about()
        for name, model in metrics.items():
            write_metric(name, model, files.outcomes, files.metric(name), hardware)
        runs = files.runs()
        summary = summarise(runs, about)
        page = report_page(runs, summary)
        disk.write_json(files.summary, summary)
        disk.write_text(files.report, page)
        if not files.review.exists():
            write_review(runs[-1], files.review)
        outcomes = store.read_table(files.outcomes, "outcomes").to_pandas()
        return Audit(outcomes, summary, page, runs)
