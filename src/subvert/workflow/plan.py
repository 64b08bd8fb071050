"""From a validated config to each job's inputs and parameters.

Parameters are built-in values only, and hold just what the job's result depends on.
"""

import json
import math
import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Any, cast

from subvert.cache import digest
from subvert.data.files import local_path
from subvert.errors import InputError
from subvert.records import Task
from subvert.settings.baselines import OWN_TRAINING_ROWS
from subvert.settings.glyphs import GlyphSettings
from subvert.settings.tables import RunSpec, run_name
from subvert.settings.tpgd import TpgdSettings
from subvert.settings.workflow import WorkflowConfig
from subvert.workflow.table_jobs import job_inputs, rating_folder, sheet_job, table_job

TABLE_FORMATS = ("parquet", "md", "tex")
FIGURE_FORMATS = ("parquet", "png", "pdf")
_MODEL_FILES = (
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    "subvert.json",
)
_NOT_FOR_READING = {"rows", "attacked_train_rows", "evaluated_rows", "edit_premise", "note"}


class Plan:
    def __init__(self, config: WorkflowConfig) -> None:
        self.config = config
        self.results = os.path.normpath(config.results)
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
        return cls(WorkflowConfig.parse(values))

    def check_files(self) -> None:
        config = self.config
        names = [row.ours.data for row in config.filled_rows if row.ours]
        names += [config.recipe(r.proxy or r.victim).data or r.data for r in self.runs.values()]
        for name in dict.fromkeys(names):
            spec = config.datasets[name]
            for path in filter(None, map(local_path, filter(None, (spec.train, spec.test)))):
                if not path.is_file():
                    raise InputError(f"There is no data file {path}, named by datasets.{name}.")

    def named(self) -> list[dict[str, Any]]:
        """Every part of the config that may name a file, a folder or a hub repository."""
        config = self.config
        parts = [part for run in self.runs.values() for part in config.parts(run)]
        attacks = [self._attack_params(part)["settings"] for part in parts]
        return [
            *(spec.plain() for spec in config.datasets.values()),
            *({"checkpoint": m.checkpoint, "base": m.base} for m in config.models.values()),
            *({k: v for k, v in each.items() if not self._is_result(v)} for each in attacks),
            *(self.metric_params(name) for name in config.needed_metrics - {"languagetool"}),
        ]

    def rating_folders(self) -> list[str]:
        return [
            self.rating_folder(n) for n, table in self.tables.items() if table.kind == "readers"
        ]

    def rating_folder(self, table: str) -> str:
        return rating_folder(self.tables[table], self.config)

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

    def data_params(self, name: str, split: str) -> dict[str, Any]:
        data = self.config.datasets[name]
        unused = set(_NOT_FOR_READING)
        if split == "test":
            unused |= {"train", "train_split"}
        spec = data.model_dump(mode="json", exclude=unused)
        if split == "train" and data.task is not Task.TAGGING:  # a tagger learns the test's tags
            spec |= {"test": "", "test_split": ""}
        return {"spec": spec, "split": split}

    def may_be_large(self, data: str | None, split: str = "train") -> bool:
        """A hub's training split can have millions of rows, which a job holds in memory."""
        source = self.config.datasets[data].train if data and split == "train" else None
        return bool(source and not local_path(source))

    def examples(self, data: str | None, split: str) -> str:
        return f"{self.results}/data/{data}/{split}.parquet"

    def model_source(self, name: str) -> str:
        return self.config.models[name].checkpoint or f"{self.results}/models/{name}"

    def model_files(self, name: str | None) -> list[str]:
        """Of a model that is trained here. One that is given is a source."""
        return self.trained_files(name) if name and not self.config.models[name].checkpoint else []

    def trained_files(self, name: str) -> list[str]:
        """Not their folder: the S3 plugin never sees one that a remote job has made."""
        return [f"{self.results}/models/{name}/{file}" for file in _MODEL_FILES]

    def tokenizer_source(self, name: str) -> str:
        """Fine-tuning keeps the tokenizer, so those who need only that need not wait for it."""
        recipe = self.config.recipe(name)
        return recipe.checkpoint or recipe.base or ""

    def piece_params(self, name: str) -> dict[str, Any]:
        return {"tokenizer": self.tokenizer_source(name)}

    def training_rows(self, name: str) -> str:
        model = self.config.models[name]
        retraining = f"{self.results}/augmented/{name}.parquet"
        return retraining if model.retrain else self.examples(model.data, "train")

    def training_params(self, name: str) -> dict[str, Any]:
        spec = self.config.recipe(name).plain()
        if self.config.models[name].retrain:
            spec["training"]["limit"] = None  # its file holds just the rows to train on
        return {"spec": spec, "seed": self.config.seed}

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

    def metric_params(self, metric: str) -> dict[str, Any]:
        return {"metric": metric, "model": self.config.metrics.plain().get(metric)}

    def pilot_inputs(self, key: str) -> dict[str, list[str]]:
        job = self.pilot_jobs[key]
        examples = [self.examples(job["data"], "train")] if job["data"] else []
        return {"proxy": self.model_files(job["name"]), "examples": examples}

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

    def attack_code(self, name: str) -> tuple[str, ...]:
        """The attacks whose code a run's shards reach."""
        parts = self.config.parts(self.runs[name])
        return tuple(self.config.attacks[part.attack].method for part in parts)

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
            "settings": self._with_base(settings, run),
            "budget": attack.budget.plain(),
            "meaning": self.config.metrics.meaning.plain() if attack.keep_meaning else None,
        }

    def _with_base(self, settings: dict[str, Any], run: RunSpec) -> dict[str, Any]:
        """T-PGD reads the head of its proxy's base model, which is therefore an input too."""
        if run.proxy and settings.get("masked_lm", "") is None:
            return settings | {"masked_lm": self.config.recipe(run.proxy).base}
        return settings

    def _is_result(self, value: object) -> bool:
        return isinstance(value, str) and value.startswith(f"{self.results}/data/")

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
                "name": run.proxy,
                "proxy": self.model_source(run.proxy),
                "data": data if self.config.datasets[data].train else None,
                "settings": self._with_base(cast(TpgdSettings, unchanged).for_pilot(), run),
            }
            self.pilot_jobs[digest(pilot)] = pilot
            prepared["pilot"] = f"{self.results}/pilots/{digest(pilot)}.parquet"
        return prepared
