"""From a validated config to each job's inputs and parameters.

Parameters are built-in values only, and hold just what the job's result depends on.
"""

import json
import math
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from subvert.cache import digest
from subvert.data.files import local_path
from subvert.errors import InputError
from subvert.settings.columns import METRIC_OF_COLUMN
from subvert.settings.glyphs import GlyphSettings
from subvert.settings.tpgd import TpgdSettings
from subvert.settings.workflow import RunSpec, WorkflowConfig
from subvert.workflow.fingerprint import code_fingerprint

TABLE_FORMATS = ("parquet", "md", "tex")


def run_name(run: RunSpec) -> str:
    return f"{run.data}/{run.victim}/{run.attack}" + (f"+{run.proxy}" if run.proxy else "")


class Plan:
    def __init__(self, config: WorkflowConfig) -> None:
        self.config = config
        self.results = config.results.rstrip("/")
        self.runs = {run_name(run): run for run in config.runs}
        self.tables = {table.name: table for table in config.tables}
        # Runs that need the same glyphs or pilot run get the same name for it, and so share it.
        self.glyph_jobs: dict[str, dict[str, Any]] = {}
        self.pilot_jobs: dict[str, dict[str, Any]] = {}
        self._prepared = {
            name: {
                k: v for part in config.parts(run) for k, v in self._plan_preparation(part).items()
            }
            for name, run in self.runs.items()
        }

    @classmethod
    def from_config(cls, values: Mapping[str, Any]) -> "Plan":
        """Exits with one line on a bad config, where Snakemake would print a traceback."""
        try:
            plan = cls(WorkflowConfig.parse(values))
            for run in plan.runs.values():
                plan.data_files(run.data)
        except InputError as error:
            sys.exit(f"Error in the config: {error}")
        return plan

    def check_inputs(self, with_conda: bool = False) -> None:
        """Open the data and the models' configs, in a process of its own so that torch leaves."""
        command = [sys.executable, "-m", "subvert.stages.preflight", *["--with-conda"] * with_conda]
        if subprocess.run(command, input=json.dumps(self.config.plain()), text=True).returncode:
            sys.exit(1)

    def table_files(self) -> list[str]:
        return [f"{self.results}/tables/{n}.{kind}" for n in self.tables for kind in TABLE_FORMATS]

    def data_files(self, name: str) -> list[str]:
        spec = self.config.datasets[name]
        paths = filter(None, (local_path(source) for source in (spec.train, spec.test) if source))
        files = [str(path) for path in paths]
        if missing := [file for file in files if not Path(file).is_file()]:
            raise InputError(f"There is no data file {missing[0]}, named by datasets.{name}.")
        return files

    def data_params(self, name: str) -> dict[str, Any]:
        return self.config.datasets[name].model_dump(mode="json", exclude={"rows", "edit_premise"})

    def examples(self, data: str | None, split: str) -> str:
        return f"{self.results}/data/{data}/{split}.parquet"

    def model_source(self, name: str) -> str:
        return self.config.models[name].checkpoint or f"{self.results}/models/{name}"

    def model_files(self, name: str | None) -> list[str]:
        if name is None:
            return []
        checkpoint = self.config.models[name].checkpoint
        return folder_files(checkpoint) if checkpoint else [self.model_source(name)]

    def pilot_inputs(self, key: str) -> dict[str, list[str]]:
        job = self.pilot_jobs[key]
        examples = [self.examples(job["data"], "train")] if job["data"] else []
        return {"proxy": self.model_files(job["proxy"]), "examples": examples}

    def sample_params(self, name: str) -> dict[str, Any]:
        run = self.runs[name]
        rows = self.config.datasets[run.data].rows
        return {"victim": self.model_source(run.victim), "rows": rows, "seed": self.config.seed}

    def shard_files(self, name: str) -> list[str]:
        rows = self.config.datasets[self.runs[name].data].rows
        shards = range(math.ceil(rows / self.config.shard_rows))
        return [f"{self.results}/runs/{name}/shards/{shard}.parquet" for shard in shards]

    def shard_inputs(self, name: str) -> dict[str, Any]:
        run = self.runs[name]
        return {
            "examples": self.examples(run.data, "test"),
            "models": self.model_files(run.victim) + self.model_files(run.proxy),
            **self._prepared[name],
        }

    def shard_params(self, name: str, shard: int) -> dict[str, Any]:
        run, config = self.runs[name], self.config
        data, start = config.datasets[run.data], shard * config.shard_rows
        return {
            "attacks": [self._attack_params(part) for part in config.parts(run)],
            "victim": self.model_source(run.victim),
            "proxy": run.proxy and self.model_source(run.proxy),
            "start": start,
            "stop": min(start + config.shard_rows, data.rows),
            "edit_premise": data.edit_premise,
            "seed": config.seed,
            "precision": config.hardware.precision,
        }

    def table_spec(self, name: str) -> dict[str, Any]:
        table = self.tables[name]
        metrics = sorted({metric for c in table.columns if (metric := METRIC_OF_COLUMN[c])})
        runs = []
        for run in table.runs:
            folder = f"{self.results}/runs/{run_name(run)}"
            files = {metric: f"{folder}/metrics/{metric}.parquet" for metric in metrics}
            runs.append({**run.plain(), "outcomes": f"{folder}/outcomes.parquet", "metrics": files})
        return {"title": table.title, "note": table.note, "columns": table.columns, "runs": runs}

    def table_inputs(self, name: str) -> list[str]:
        runs = self.table_spec(name)["runs"]
        return [path for run in runs for path in (run["outcomes"], *run["metrics"].values())]

    def _attack_params(self, run: RunSpec) -> dict[str, Any]:
        attack = self.config.attacks[run.attack]
        return {
            "method": attack.method,
            "settings": self.config.attack_settings(run).plain(),
            "budget": attack.budget.plain(),
            "meaning": self.config.metrics.meaning.plain() if attack.keep_meaning else None,
            "code": code_fingerprint("attack", attack.method),
            "meaning_code": code_fingerprint("meaning") if attack.keep_meaning else None,
        }

    def _plan_preparation(self, run: RunSpec) -> dict[str, str]:
        settings, victim = self.config.attack_settings(run), self.config.models[run.victim]
        prepared = {}
        if isinstance(glyphs := getattr(settings, "glyphs", None), GlyphSettings):
            # Fine-tuning keeps the tokenizer, so this need not wait for it.
            job = {"tokenizer": victim.checkpoint or victim.base, "settings": glyphs.plain()}
            self.glyph_jobs[digest(job)] = job
            prepared["glyphs"] = f"{self.results}/glyphs/{digest(job)}.parquet"
        if isinstance(settings, TpgdSettings) and settings.layer is None and run.proxy:
            data = self.config.models[run.proxy].data or run.data
            pilot = {
                "proxy": run.proxy,
                "source": self.model_source(run.proxy),
                "data": data if self.config.datasets[data].train else None,
                "settings": settings.for_pilot(),
            }
            self.pilot_jobs[digest(pilot)] = pilot
            prepared["pilot"] = f"{self.results}/pilots/{digest(pilot)}.parquet"
        return prepared


def folder_files(model: str) -> list[str]:
    """The files of a local model, so that a new checkpoint reruns its jobs; none for a hub id."""
    return sorted(str(path) for path in Path(model).glob("[!.]*") if path.is_file())
