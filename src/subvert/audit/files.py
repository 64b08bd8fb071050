"""Name the files in an audit's folder, and read them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from subvert.audit.metadata import AuditMetadata
from subvert.errors import InputError
from subvert.metrics.catalogue import METRICS
from subvert.reporting import rates
from subvert.reporting.cells import Cell
from subvert.reporting.columns import LEAKS, run_columns
from subvert.reporting.measured import Measured
from subvert.reporting.one_edit import OneEditAccuracy
from subvert.storage import store
from subvert.storage.frames import read_frame
from subvert.storage.metadata import AttackRecord
from subvert.tasks.tagging.rows import ENTITY_COUNTS, LEAK_COUNTS

WORST_CASE = "worst case"
_CLEAN, _ATTACKED = "clean_accuracy", "accuracy_under_attack"


@dataclass(frozen=True)
class Run:
    """One attack, or the worst case over several."""

    name: str
    measured: Measured
    record: AttackRecord
    saw_all: bool  # false if the attack was given only the targets that earlier attacks left
    flagged: str | None = None  # the only label that was attacked, in a filter's audit

    @cached_property
    def attacked(self) -> "Run":
        """Select the targets that the attack met, which for a filter are the flagged ones."""
        if self.flagged is None:
            return self
        measured = _with_distances(self.measured.of_label(self.flagged))
        return replace(self, measured=measured, flagged=None)

    @property
    def outcomes(self) -> pd.DataFrame:
        return self.measured.outcomes

    @cached_property
    def successes(self) -> pd.DataFrame:
        """List the successes, with `meaning_kept` and `meaning_reason` (null if not checked)."""
        rows = rates.successes(self.outcomes)
        verdicts = self.measured.metrics.get("meaning")
        if verdicts is None:
            return rows.assign(meaning_kept=None, meaning_reason=None)
        columns = {"meaning_kept": verdicts["value"] == 1, "meaning_reason": verdicts["reason"]}
        return rows.merge(verdicts[store.OUTCOME_KEY].assign(**columns), how="left")

    @cached_property
    def cells(self) -> dict[str, Cell]:
        """Give every figure that the stored metrics allow, by the key of its column."""
        metrics = (None, *self.measured.metrics)
        hidden = () if self.saw_all else (_CLEAN, _ATTACKED)
        cells = {
            key: column(self.measured if key == _CLEAN else self.attacked.measured)
            for key, column in (LEAKS | run_columns()).items()
            if column.source in metrics and key not in hidden
        }
        if self.flagged is not None and _ATTACKED in cells:
            cells[_ATTACKED] = cells[_ATTACKED]._replace(heading="Recall under attack")
        return cells


def _with_distances(measured: Measured) -> Measured:
    distances = pd.DataFrame({"value": measured.outcomes["edit_distance"].dropna()})
    return replace(measured, metrics={**measured.metrics, "edit_distance": distances})


def one_edit_accuracy(whole: Run, metadata: AuditMetadata) -> OneEditAccuracy:
    """Compute the accuracy under one edit from an audit's last run, which covers all attacks."""
    verification = metadata.verification
    return OneEditAccuracy.of(whole.attacked.outcomes, verification.rules if verification else None)


class SideResults(NamedTuple):
    """The tables of what an audit measured beside its attacks. None is not measured."""

    noise: pd.DataFrame | None = None
    unlimited: pd.DataFrame | None = None
    disguises: pd.DataFrame | None = None
    scores: pd.DataFrame | None = None


class AuditFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.outcomes = folder / "outcomes.parquet"
        self.summary, self.report = folder / "summary.json", folder / "report.html"
        self.review, self.metrics = folder / "review.xlsx", folder / "metrics"
        self.noise = self.metric("noise")
        self.clean_marks = self.metric("clean_marks")
        self.unlimited = self.metric("unlimited")  # some survivors, attacked with no limits
        self.disguises, self.scores = self.metric("disguises"), self.metric("scores")  # a filter's
        self.disguise_trial = self.metric("disguise_trial")  # the answers to a gate's --kind

    def metric(self, name: str) -> Path:
        return self.metrics / f"{name}.parquet"

    def derived(self) -> list[Path]:
        """List what new outcomes make stale. A review may hold a person's work, and stays."""
        side = [self.noise, self.unlimited, self.disguises, self.scores, self.clean_marks]
        metrics = map(self.metric, [*METRICS, ENTITY_COUNTS, LEAK_COUNTS])
        return [self.summary, self.report, *side, self.disguise_trial, *metrics]

    def metadata(self) -> AuditMetadata:
        if not self.outcomes.is_file():
            raise InputError(f"There is no {self.outcomes}. Run `subvert attack` first.")
        return AuditMetadata.read(self.outcomes)

    def side_results(self) -> SideResults:
        def read(path: Path, kind: str) -> pd.DataFrame | None:
            return read_frame(path, kind) if path.exists() else None

        return SideResults(
            read(self.noise, "noise"),
            read(self.unlimited, "outcomes"),
            read(self.disguises, "noise"),
            read(self.scores, "metric"),
        )

    def overall(self) -> Run:
        """Read the run of the only attack, or the worst case over several."""
        return self.runs()[-1]

    def runs(self) -> list[Run]:
        """Read a run for each attack. With several attacks, their worst case is the last run."""
        metadata = self.metadata()
        attacks = metadata.attacks
        flagged = metadata.victim.positive if metadata.survey.is_filter else None
        saved = {name: self.metric(name) for name in METRICS if self.metric(name).exists()}
        whole = Measured.read(self.outcomes, saved)
        parts = [(name, whole.of_attack(name), record) for name, record in attacks.items()]
        if len(attacks) > 1:
            seconds = sum(record.seconds for record in attacks.values())
            parts.append((WORST_CASE, whole.worst_case(), AttackRecord(seconds=seconds)))
        counts = {
            kind: read_frame(self.metric(kind), "metric")
            for kind in (ENTITY_COUNTS, LEAK_COUNTS)
            if self.metric(kind).exists()
        }
        runs = []
        for name, part, record in parts:
            metrics = dict(_with_distances(part).metrics)
            for kind, table in counts.items():
                if (table["run"] == name).any():
                    metrics[kind] = table[table["run"] == name]
            saw_all = len(part.outcomes) * len(attacks) == len(whole.outcomes)
            runs.append(Run(name, replace(part, metrics=metrics), record, saw_all, flagged))
        return runs


def no_result(folder: Path) -> InputError:
    return InputError(
        f"{folder} holds no result, since its model kept failing. Run that audit again."
    )
