"""From a validated config to each job's inputs and parameters.

Parameters are built-in values only, and hold just what the job's result depends on.
"""

import json
import math
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from subvert.cache import digest
from subvert.data.files import local_path
from subvert.errors import InputError
from subvert.settings.baselines import OWN_TRAINING_ROWS
from subvert.settings.glyphs import GlyphSettings
from subvert.settings.tables import RunSpec, run_name
from subvert.settings.tpgd import TpgdSettings
from subvert.settings.workflow import WorkflowConfig
from subvert.workflow.fingerprint import code_fingerprint
from subvert.workflow.table_jobs import job_inputs, sheet_job, table_job

TABLE_FORMATS = ("parquet", "md", "tex")
FIGURE_FORMATS = ("parquet", "png", "pdf")
_NOT_FOR_READING = {"rows", "attacked_train_rows", "evaluated_rows", "edit_premise", "note"}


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
            for data in dict.fromkeys(row.ours.data for row in plan.config.filled_rows if row.ours):
                plan.data_files(data)
            for run in plan.runs.values():
                plan.data_files(plan.config.recipe(run.proxy or run.victim).data or run.data)
        except InputError as error:
            sys.exit(f"Error in the config: {error}")
        return plan

    def check_inputs(self, with_conda: bool = False) -> None:
        """Open the data and the models' configs, in a process of its own so that torch leaves."""
        command = [sys.executable, "-m", "subvert.stages.preflight", *["--with-conda"] * with_conda]
        if subprocess.run(command, input=json.dumps(self.config.plain()), text=True).returncode:
            sys.exit(1)

    def table_files(self) -> list[str]:
        return [path for name in self.tables for path in self.files_of(name)]

    def files_of(self, name: str) -> list[str]:
        """Of a table or a figure. Its Parquet file comes first."""
        if self.tables[name].is_figure:
            return [f"{self.results}/figures/{name}.{kind}" for kind in FIGURE_FORMATS]
        return [f"{self.results}/tables/{name}.{kind}" for kind in TABLE_FORMATS]

    def threads(self, cores: int) -> int:
        """With half the cores each, one job works while another imports its libraries."""
        return max(1, cores // 2) if self.config.threads == "half" else self.config.threads

    def data_files(self, name: str) -> list[str]:
        spec = self.config.datasets[name]
        paths = filter(None, (local_path(source) for source in (spec.train, spec.test) if source))
        files = [str(path) for path in paths]
        if missing := [file for file in files if not Path(file).is_file()]:
            raise InputError(f"There is no data file {missing[0]}, named by datasets.{name}.")
        return files

    def data_params(self, name: str) -> dict[str, Any]:
        return self.config.datasets[name].model_dump(mode="json", exclude=_NOT_FOR_READING)

    def examples(self, data: str | None, split: str) -> str:
        return f"{self.results}/data/{data}/{split}.parquet"

    def model_source(self, name: str) -> str:
        return self.config.models[name].checkpoint or f"{self.results}/models/{name}"

    def model_files(self, name: str | None) -> list[str]:
        if name is None:
            return []
        checkpoint = self.config.models[name].checkpoint
        return folder_files(checkpoint) if checkpoint else [self.model_source(name)]

    def tokenizer_source(self, name: str) -> str:
        """Fine-tuning keeps the tokenizer, so those who need only that need not wait for it."""
        recipe = self.config.recipe(name)
        return recipe.checkpoint or recipe.base or ""

    def training_rows(self, name: str) -> str:
        model = self.config.models[name]
        retraining = f"{self.results}/augmented/{name}.parquet"
        return retraining if model.retrain else self.examples(model.data, "train")

    def training_params(self, name: str) -> dict[str, Any]:
        spec = self.config.recipe(name).plain()
        if self.config.models[name].retrain:
            spec["training"]["limit"] = None  # its file holds just the rows to train on
        return spec

    def augment_inputs(self, name: str) -> dict[str, str]:
        run = self.config.source_run(name)
        if run is None:
            raise InputError(f"{name} is not a retrained model.")
        outcomes = f"{self.results}/runs/{run_name(run)}/outcomes.parquet"
        splits = {split: self.examples(run.data, split) for split in ("train", "test")}
        return {**splits, "outcomes": outcomes}

    def augment_params(self, name: str) -> dict[str, Any]:
        recipe = self.config.recipe(name)
        edit_premise = self.config.datasets[recipe.data or ""].edit_premise
        return {
            "limit": recipe.training.limit,
            "seed": self.config.seed,
            "edit_premise": edit_premise,
        }

    def evaluation_params(self, data: str, model: str) -> dict[str, Any]:
        rows = self.config.datasets[data].evaluated_rows
        return {"model": self.model_source(model), "rows": rows, "seed": self.config.seed}

    def replay_params(self, name: str, model: str) -> dict[str, Any]:
        edit_premise = self.config.datasets[self.runs[name].data].edit_premise
        return {"model": self.model_source(model), "edit_premise": edit_premise}

    def pilot_inputs(self, key: str) -> dict[str, list[str]]:
        job = self.pilot_jobs[key]
        examples = [self.examples(job["data"], "train")] if job["data"] else []
        return {"proxy": self.model_files(job["proxy"]), "examples": examples}

    def sample_params(self, name: str) -> dict[str, Any]:
        run = self.runs[name]
        rows = self.config.rows_attacked(run)
        return {"victim": self.model_source(run.victim), "rows": rows, "seed": self.config.seed}

    def shard_files(self, name: str) -> list[str]:
        rows = self.config.rows_attacked(self.runs[name])
        shards = range(math.ceil(rows / self.config.shard_rows))
        return [f"{self.results}/runs/{name}/shards/{shard}.parquet" for shard in shards]

    def shard_inputs(self, name: str) -> dict[str, Any]:
        run = self.runs[name]
        evaluation = f"{self.results}/evaluations/{run.data}/{run.victim}.parquet"
        return {
            "examples": self.examples(run.data, "train" if run.sample == "train" else "test"),
            **({"evaluation": evaluation} if run.sample == "correct" else {}),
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
            "labelled_only": run.sample == "train",  # as training samples them
            "start": start,
            "stop": min(start + config.shard_rows, config.rows_attacked(run)),
            "edit_premise": data.edit_premise,
            "seed": config.seed,
            "precision": config.hardware.precision,
        }

    def table_spec(self, name: str) -> dict[str, Any]:
        return table_job(self.tables[name], self.config, self.results)

    def table_inputs(self, name: str) -> list[str]:
        return job_inputs(self.table_spec(name))

    def sheet_params(self, name: str) -> dict[str, Any]:
        return sheet_job(self.tables[name], self.config, self.results)

    def _attack_params(self, run: RunSpec) -> dict[str, Any]:
        attack, settings = self.config.attacks[run.attack], self.config.attack_settings(run).plain()
        if settings.get("idf_data") == OWN_TRAINING_ROWS:
            settings["idf_data"] = self.examples(run.data, "train")
        return {
            "method": attack.method,
            "settings": settings,
            "budget": attack.budget.plain(),
            "meaning": self.config.metrics.meaning.plain() if attack.keep_meaning else None,
            "code": code_fingerprint("attack", attack.method),
            "meaning_code": code_fingerprint("meaning") if attack.keep_meaning else None,
        }

    def _plan_preparation(self, run: RunSpec) -> dict[str, str]:
        settings = self.config.attack_settings(run)
        prepared = {}
        if getattr(settings, "idf_data", None) == OWN_TRAINING_ROWS:
            prepared["idf"] = self.examples(run.data, "train")
        if isinstance(glyphs := getattr(settings, "glyphs", None), GlyphSettings):
            job = {"tokenizer": self.tokenizer_source(run.victim), "settings": glyphs.plain()}
            self.glyph_jobs[digest(job)] = job
            prepared["glyphs"] = f"{self.results}/glyphs/{digest(job)}.parquet"
        if isinstance(settings, TpgdSettings) and settings.layer is None and run.proxy:
            data = self.config.recipe(run.proxy).data or run.data
            # An ablation decodes from the layer of the attack that it ablates.
            unchanged = self.config.attack_settings(run.model_copy(update={"changes": ()}))
            pilot = {
                "proxy": run.proxy,
                "source": self.model_source(run.proxy),
                "data": data if self.config.datasets[data].train else None,
                "settings": cast(TpgdSettings, unchanged).for_pilot(),
            }
            self.pilot_jobs[digest(pilot)] = pilot
            prepared["pilot"] = f"{self.results}/pilots/{digest(pilot)}.parquet"
        return prepared


def folder_files(model: str) -> list[str]:
    """The files of a local model, so that a new checkpoint reruns its jobs; none for a hub id."""
    return sorted(str(path) for path in Path(model).glob("[!.]*") if path.is_file())
