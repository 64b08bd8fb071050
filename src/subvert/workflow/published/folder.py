"""A folder of published results. docs/reproduction.md describes it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import count, takewhile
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


@dataclass(frozen=True)
class Published:
    folder: Path

    @property
    def records(self) -> Paths:
        """The paths of the records, which are laid out like a workflow's results."""
        return Paths(str(self.folder / "records"))

    def records_of(self, name: str) -> set[Path]:
        """List a run's outcomes and metrics, and its victim's evaluation."""
        outcomes, (data, victim, _) = Path(self.records.outcomes(name)), name.split("/")
        evaluation = Path(self.records.evaluation(data, victim))
        return {outcomes, *outcomes.parent.glob("metrics/*.parquet"), evaluation}

    def digests(self, data: str, split: str) -> Path:
        return self.folder / "rows" / data / f"{split}.parquet"

    def config_file(self, age: int = 0) -> Path:
        """Name the config of the latest piece, or of one so many pieces before it."""
        return self.folder / (f"config-{age}.yaml" if age else "config.yaml")

    def config_values(self) -> list[dict[str, Any]]:
        """Read each config that has records here, the latest first."""
        files = takewhile(Path.is_file, map(self.config_file, count()))
        return [yaml.safe_load(file.read_text(encoding="utf-8")) for file in files]

    def configs(self) -> list[WorkflowConfig]:
        if not (values := self.config_values()):
            raise InputError(
                f"{self.folder} holds no published results. The target `publish` adds some."
            )
        return [WorkflowConfig.parse(each) for each in values]

    def add_config(self, values: dict[str, Any], replaced: Collection[str]) -> None:
        """Add a piece's config. Earlier runs keep their own, from which their notes come."""
        earlier, kept = self.config_values(), [dict(values)]
        for old in earlier:
            names = [name for name in old["only"] if name not in replaced]
            if old | {"only": None} == values | {"only": None}:
                kept[0]["only"] = sorted({*kept[0]["only"], *names})
            elif names:
                kept.append(old | {"only": names})
        for age, each in enumerate(kept):
            text = yaml.safe_dump(each, sort_keys=False, default_flow_style=None, width=100)
            disk.write_text(self.config_file(age), _HEADER + text)
        for age in range(len(kept), len(earlier)):
            self.config_file(age).unlink()

    def table_jobs(self) -> Iterator[tuple[TableSpec, dict[str, Any]]]:
        """Plan each table from the records that are there."""
        configs = self.configs()
        names = dict.fromkeys(row.name for c in configs for row in c.filled_rows if row.run)
        stamps = {name: RunMetadata.read(Path(self.records.outcomes(name))) for name in names}
        for name in dict.fromkeys(name for config in configs for name in config.rows):
            latest, *earlier = [config for config in configs if name in config.rows]
            table = next(table for table in latest.tables if table.name == name)
            job = table_job(table, latest, self.records, earlier)
            job["key"] = None  # the raters' key holds texts
            _mark_unmeasured(job)
            job["set_up"] += _origins(job, stamps) + _separate_trainings(job, stamps)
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
        for run in (stamps[run["source"]] for run in job["runs"] if run["source"])
    )
    return [f"Run at {' and '.join(places)}."] if places else []


def _separate_trainings(job: dict[str, Any], stamps: Mapping[str, RunMetadata]) -> list[str]:
    """Give each set of a victim's weights its own block, if its records are of several."""
    commits: dict[str, dict[str, set[str | None]]] = defaultdict(lambda: defaultdict(set))
    for name, stamp in stamps.items():
        commits[name.split("/")[1]][stamp.victim.fingerprint].add(stamp.commit)
    attacked = [
        (run, stamps[run["source"]].victim.fingerprint) for run in job["runs"] if run["source"]
    ]
    notes = {}
    for run, weights in attacked:
        victim, trainings = run["victim"], commits[run["victim"]]
        if len({own for other, own in attacked if other["victim"] == victim}) > 1:
            run["training"] = list(trainings).index(weights) + 1
            notes[victim] = (
                f"{victim} was trained more than once for these rows, from one recipe and seed. "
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
