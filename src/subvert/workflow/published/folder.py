"""A folder of published results. docs/reproduction.md describes it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from subvert.errors import InputError
from subvert.reporting.page import build_report
from subvert.storage import disk
from subvert.storage.metadata import RunMetadata
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.config.tables import TableSpec
from subvert.workflow.paths import Paths
from subvert.workflow.tables.build import build_table
from subvert.workflow.tables.figures import build_figure
from subvert.workflow.tables.jobs import table_job

_HEADER = "# Written by the target `publish`. `only` lists the runs that have records here.\n"


@dataclass(frozen=True)
class Published:
    folder: Path

    @property
    def records(self) -> Paths:
        """The paths of the records, which are laid out like a workflow's results."""
        return Paths(str(self.folder / "records"))

    @property
    def config_file(self) -> Path:
        return self.folder / "config.yaml"

    def config(self) -> WorkflowConfig:
        if not self.config_file.is_file():
            raise InputError(
                f"{self.folder} holds no published results. The target `publish` adds some."
            )
        return WorkflowConfig.parse(yaml.safe_load(self.config_file.read_text(encoding="utf-8")))

    def write_config(self, values: dict[str, Any]) -> None:
        text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None, width=100)
        disk.write_text(self.config_file, _HEADER + text)

    def build_tables(self) -> None:
        """Build every table and figure, and the report, from the records alone."""
        config, made = self.config(), []
        for table in config.tables:
            job = table_job(table, config, self.records)
            job["key"] = None  # the raters' key holds texts
            job["set_up"] += self._origins(table, config)
            files = [Path(f) for f in Paths(str(self.folder)).table(table.name, table.is_figure)]
            (build_figure if table.is_figure else build_table)(job, *files)
            made.append(files[0])
        build_report(made, self.folder / "report.html")

    def _origins(self, table: TableSpec, config: WorkflowConfig) -> list[str]:
        """Note the commits and machines of a table's runs, and any victim trained twice."""
        places: dict[str, None] = {}
        weights: dict[str, set[str]] = {}
        for row in config.rows[table.name]:
            if row.run:
                run = RunMetadata.read(Path(self.records.outcomes(row.name)))
                hardware = run.hardware
                machine = f"{hardware.device}, {hardware.processor}, {hardware.precision}"
                places[f"{run.commit} ({machine})"] = None
                weights.setdefault(row.run.victim, set()).add(run.victim.fingerprint)
        notes = [f"Run at {' and '.join(places)}."] if places else []
        return notes + [
            f"{victim} was trained {len(found)} times for these rows, from one recipe and seed."
            for victim, found in weights.items()
            if len(found) > 1
        ]
