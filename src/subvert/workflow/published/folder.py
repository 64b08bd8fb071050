"""A folder of published results. docs/reproduction.md describes it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from subvert.errors import InputError
from subvert.reporting.page import build_report
from subvert.storage import disk, store
from subvert.storage.metadata import RunMetadata
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.config.tables import TableSpec
from subvert.workflow.paths import Paths
from subvert.workflow.tables.build import build_table
from subvert.workflow.tables.figures import build_figure
from subvert.workflow.tables.grid import block_of
from subvert.workflow.tables.jobs import table_job

_HEADER = "# Written by the target `publish`. `only` lists the runs that have records here.\n"
_CLEAN_ON_THE_SAMPLE = ("clean_accuracy", "clean_f1", "clean_score")
_Trainings = dict[str, set[str | None]]  # for each fingerprint of a victim, the commits of its runs


@dataclass(frozen=True)
class Part:
    """The records that one `publish` added, and the config that made them."""

    folder: Path

    @property
    def records(self) -> Paths:
        """The paths of the records, which are laid out like a workflow's results."""
        return Paths(str(self.folder / "records"))

    @property
    def config_file(self) -> Path:
        return self.folder / "config.yaml"

    @cached_property
    def config(self) -> WorkflowConfig:
        if not self.config_file.is_file():
            raise InputError(
                f"{self.folder} holds no published results. The target `publish` adds some."
            )
        return WorkflowConfig.parse(yaml.safe_load(self.config_file.read_text(encoding="utf-8")))

    def write_config(self, values: dict[str, Any]) -> None:
        text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None, width=100)
        disk.write_text(self.config_file, _HEADER + text)


@dataclass(frozen=True)
class Published:
    """The first part lies in the folder itself, and the later ones in `parts/2` and so on."""

    folder: Path

    def digests(self, data: str, split: str) -> Path:
        return self.folder / "rows" / data / f"{split}.parquet"

    def parts(self) -> list[Part]:
        """List the parts, the oldest first."""
        later = sorted(self.folder.glob("parts/*/config.yaml"), key=lambda f: int(f.parent.name))
        return [Part(self.folder), *(Part(file.parent) for file in later)]

    @property
    def is_empty(self) -> bool:
        return not Part(self.folder).config_file.exists()

    def next_part(self) -> Part:
        if self.is_empty:
            return Part(self.folder)
        _, *later = self.parts()
        number = int(later[-1].folder.name) + 1 if later else 2
        return Part(self.folder / "parts" / str(number))

    def table_jobs(self) -> Iterator[tuple[TableSpec, dict[str, Any]]]:
        """Plan each table. Each row comes from the latest part that has it."""
        parts, trainings = self.parts(), defaultdict[str, _Trainings](lambda: defaultdict(set))
        stamps = {}
        for part in parts:
            for row in (row for row in part.config.filled_rows if row.run):
                if (file := part.records.outcomes(row.name)) not in stamps:
                    stamps[file] = stamp = RunMetadata.read(Path(file))
                    trainings[row.name.split("/")[1]][stamp.victim.fingerprint].add(stamp.commit)
        for name in dict.fromkeys(name for part in parts for name in part.config.rows):
            latest, *earlier = [(p.config, p.records) for p in parts[::-1] if name in p.config.rows]
            table = next(table for table in latest[0].tables if table.name == name)
            job = table_job(table, *latest, earlier)
            job["key"] = None  # the raters' key holds texts
            _mark_unmeasured(job)
            job["set_up"] += _origins(job, stamps) + _separate_trainings(job, stamps, trainings)
            if any("evaluation" in run["unmeasured"] for run in job["runs"]):
                job["hidden"] = [key for key in job["hidden"] if key not in _CLEAN_ON_THE_SAMPLE]
            yield table, job

    def build_tables(self) -> None:
        """Build every table and figure, and the report, from the records alone."""
        made = []
        for table, job in self.table_jobs():
            files = [Path(f) for f in Paths(str(self.folder)).table(table.name, table.is_figure)]
            (build_figure if table.is_figure else build_table)(job, *files)
            made.append(files[0])
        build_report(made, self.folder / "report.html")


def _mark_unmeasured(job: dict[str, Any]) -> None:
    """Mark the metrics that a run lacks, because a table gained their column after the run."""
    for run in job["runs"]:
        run["unmeasured"] = [key for key, file in run["metrics"].items() if not Path(file).exists()]
        run["metrics"] = {
            k: file for k, file in run["metrics"].items() if k not in run["unmeasured"]
        }


def _origins(job: dict[str, Any], stamps: Mapping[str, RunMetadata]) -> list[str]:
    """Note the commits and machines of a table's runs."""
    places = dict.fromkeys(
        f"{run.commit} ({run.hardware.device}, {run.hardware.processor}, {run.hardware.precision})"
        for run in (stamps[run["outcomes"]] for run in job["runs"] if run["outcomes"])
    )
    return [f"Run at {' and '.join(places)}."] if places else []


def _separate_trainings(
    job: dict[str, Any], stamps: Mapping[str, RunMetadata], by_victim: Mapping[str, _Trainings]
) -> list[str]:
    """Give each set of a victim's weights its own block, if its records are of several."""
    attacked = [
        (run, stamps[run["outcomes"]].victim.fingerprint) for run in job["runs"] if run["outcomes"]
    ]
    notes = {}
    for run, weights in attacked:
        victim, trainings = run["victim"], by_victim[run["victim"]]
        if len({own for other, own in attacked if other["victim"] == victim}) > 1:
            run["training"] = list(trainings).index(weights) + 1
            notes[victim] = (
                f"{victim} was trained more than once for these rows. "
                "Only rows of the same training are compared."
            )
        if len(trainings) > 1 and (file := run["metrics"].get("evaluation")):
            commit = store.read_metadata(Path(file), "metric").get("commit")
            if commit not in trainings[weights]:
                run["unmeasured"].append("evaluation")
    blocks = [(run["filled"], block_of(run)) for run in job["runs"]]
    victims = [(run["filled"], run["data"], run["victim"]) for run in job["runs"]]
    if job["kind"] == "runs":
        order = sorted(
            range(len(blocks)), key=lambda n: (victims.index(victims[n]), blocks.index(blocks[n]))
        )
        job["runs"] = [job["runs"][n] for n in order]
    return list(notes.values())
