"""From a validated config to each rule's job."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from subvert.attacks.catalogue import ATTACKS
from subvert.attacks.description import TRAINING_ROWS, Preparation, RunInputs
from subvert.data.files import local_path
from subvert.errors import InputError
from subvert.metrics.catalogue import METRICS
from subvert.runner.plan import AttackPlan
from subvert.settings.base import Settings
from subvert.settings.resources import Resource, renamed, resources_in
from subvert.storage.cache import digest
from subvert.tasks.catalogue import ROWS
from subvert.workflow.config.experiment import DataSpec
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.config.tables import RunSpec, run_name
from subvert.workflow.jobs import (
    AugmentJob,
    DataJob,
    EvaluationJob,
    NoiseJob,
    PiecesJob,
    ShardJob,
    SuccessesJob,
    TrainJob,
)
from subvert.workflow.paths import Paths
from subvert.workflow.steps.measure import MetricJob
from subvert.workflow.tables.jobs import sheet_job, table_job

_NOT_FOR_READING = {
    "rows",
    "attacked_train_rows",
    "evaluated_rows",
    "edit_premise",
    "first_tag",
    "note",
}


class WorkflowPlan:
    def __init__(self, config: WorkflowConfig) -> None:
        self.config, self.paths = config, Paths(os.path.normpath(config.results))
        self.runs = {run_name(run): run for run in config.runs}
        self.tables = {table.name: table for table in config.tables}
        trained = (name for name, model in config.models.items() if not model.checkpoint)
        self._model_files = {
            self.paths.model(name): self.paths.model_files(name) for name in trained
        }
        # Runs that need the same prepared work get the same key for it, and so share it.
        self.preparations: dict[str, Preparation] = {}
        self._attacks = {name: self._plan_attacks(run) for name, run in self.runs.items()}

    @classmethod
    def from_config(cls, values: Mapping[str, Any]) -> Self:
        return cls(WorkflowConfig.parse(values))

    def data_in_use(self) -> list[str]:
        """List the data sets that the runs attack, and those that their models train on."""
        config = self.config
        names = [row.ours.data for row in config.filled_rows if row.ours]
        for run in self.runs.values():
            names += [config.recipe(m).data or run.data for m in (run.victim, run.proxy) if m]
        return list(dict.fromkeys(names))

    def check_files(self) -> None:
        for name in self.data_in_use():
            spec = self.config.datasets[name]
            if spec.digests and not Path(spec.digests).is_dir():
                raise InputError(f"There is no folder {spec.digests}, named by datasets.{name}.")
            for path in filter(None, map(local_path, filter(None, (spec.train, spec.test)))):
                if not path.is_file():
                    raise InputError(f"There is no data file {path}, named by datasets.{name}.")

    def check_inputs(self, with_conda: bool = False) -> None:
        """Check the data and the models in another process, so that this one needs no torch."""
        command = [
            sys.executable,
            "-m",
            "subvert.workflow.preflight",
            *(["--with-conda"] if with_conda else []),
        ]
        if subprocess.run(command, input=json.dumps(self.config.plain()), text=True).returncode:
            sys.exit(1)

    def may_be_large(self, data: str | None, split: str = "train") -> bool:
        """Tell whether this is a hub's training split, which can have millions of rows."""
        source = self.config.datasets[data].train if data and split == "train" else None
        return bool(source and not local_path(source))

    def named(self) -> list[Settings]:
        """List every part of the config that may name a file, a folder or a hub repository."""
        config = self.config
        plans = [plan for plans, _ in self._attacks.values() for plan in plans]
        metrics = [self.metric(name) for name in config.needed_metrics]
        return [*config.datasets.values(), *config.models.values(), *plans, *metrics]

    def preparation_kinds(self) -> list[type[Preparation]]:
        """List the kinds of prepared work, each of which gets a rule."""
        names = filter(None, [*ATTACKS.ours, *(a.method for a in self.config.attacks.values())])
        return list(dict.fromkeys(kind for name in names for kind in ATTACKS[name].prepares))

    def made_for(self, job: Settings) -> list[str]:
        """List the files that the job reads and that other jobs make."""
        files = []
        for resource, name in resources_in(job):
            files += [name] if self.paths.holds(resource, name) else []
            files += self._model_files.get(name, [])
        return list(dict.fromkeys(files))

    def data(self, name: str, split: str) -> DataJob:
        data = self.config.datasets[name]
        unused = _NOT_FOR_READING | ({"train", "train_split"} if split == "test" else set())
        spec = data.model_dump(exclude=unused)
        if split == "train" and not ROWS[data.task].learns_test_labels:
            spec |= {"test": "", "test_split": ""}
        return DataJob(spec=DataSpec.parse(spec), split=split)

    def training(self, name: str) -> TrainJob:
        recipe, retrains = self.config.recipe(name), self.config.models[name].retrain
        rows = self.paths.augmented(name) if retrains else self.paths.examples(recipe.data, "train")
        # A retrained model's file holds just the rows to train on.
        training = recipe.training.changed(limit=None) if retrains else recipe.training
        shared = recipe.model_dump(include={"base", "skip_rows"})
        return TrainJob(training=training, seed=self.config.seed_of(name), examples=rows, **shared)

    def augment(self, name: str) -> AugmentJob:
        if (run := self.config.source_run(name)) is None:
            raise InputError(f"{name} is not a retrained model.")
        return AugmentJob(
            train=self.paths.examples(run.data, "train"),
            test=self.paths.examples(run.data, "test"),
            outcomes=self.paths.outcomes(run_name(run)),
            limit=self.config.recipe(name).training.limit,
            seed=self.config.seed_of(name),
            edit_premise=self.config.datasets[run.data].edit_premise,
        )

    def pieces(self, model: str) -> PiecesJob:
        """Plan a job on the model's tokenizer, which is its base's and so needs no training."""
        recipe = self.config.recipe(model)
        return PiecesJob(tokenizer=recipe.checkpoint or recipe.base or "")

    def metric(self, name: str, run: str | None = None) -> MetricJob:
        settings = self.config.metric(name)
        return MetricJob(metric=name, settings=settings, outcomes=run and self.paths.outcomes(run))

    def metric_minutes(self, name: str, run: str) -> int:
        """Allow half an hour, and as much again for every 250 rows that a model must read."""
        rows = 0 if METRICS[name].is_light else self.config.rows_attacked(self.runs[run])
        return 30 * (1 + rows // 250)

    def evaluation(self, data: str, model: str) -> EvaluationJob:
        train, rows = self.paths.examples(data, "train"), self.config.datasets[data].evaluated_rows
        return EvaluationJob(train=train, rows=rows, **self._victim(model, data))

    def noise(self, data: str, model: str) -> NoiseJob:
        spec, shared = self.config.datasets[data], self._victim(model, data)
        shared["options"] = shared["options"].changed(edit_premise=spec.edit_premise)
        return NoiseJob(noise=self.config.noise, rows=spec.rows, **shared)

    def noise_files(self) -> list[str]:
        """List the files of noise for each victim on its data."""
        pairs = dict.fromkeys((run.data, run.victim) for run in self.runs.values())
        return [file for pair in pairs for file in self.paths.noise(*pair)]

    def replay(self, name: str, model: str) -> SuccessesJob:
        run = self.runs[name]
        return SuccessesJob(
            outcomes=self.paths.outcomes(name), **self._victim(model, run.data, run)
        )

    def entity_counts(self, name: str) -> SuccessesJob:
        run = self.runs[name]
        return self.replay(name, run.victim).changed(rows=self.config.rows_attacked(run))

    def shard_files(self, name: str) -> list[str]:
        count = math.ceil(self.config.rows_attacked(self.runs[name]) / self.config.shard_rows)
        return [self.paths.shard(name, number) for number in range(count)]

    def shard(self, name: str, number: int) -> ShardJob:
        run, config, (plans, prepared) = self.runs[name], self.config, self._attacks[name]
        shared = self._victim(run.victim, run.data, run)
        shared["options"] = shared["options"].changed(precision=config.hardware.precision)
        evaluation = self.paths.evaluation(run.data, run.victim)
        return ShardJob(
            plans=plans,
            proxy=run.proxy and self._source(run.proxy),
            prepared=prepared,
            evaluation=evaluation if run.sample == "correct" else None,
            labelled_only=run.sample == "train",
            start=number * config.shard_rows,
            stop=min((number + 1) * config.shard_rows, config.rows_attacked(run)),
            **shared,
        )

    def files_of(self, table: str) -> list[str]:
        return self.paths.table(table, self.tables[table].is_figure)

    def table(self, name: str) -> dict[str, Any]:
        return table_job(self.tables[name], self.config, self.paths)

    def sheets(self, name: str) -> dict[str, Any]:
        return sheet_job(self.tables[name], self.config, self.paths)

    def _source(self, model: str) -> str:
        return self.config.models[model].checkpoint or self.paths.model(model)

    def _victim(self, model: str, data: str, run: RunSpec | None = None) -> dict[str, Any]:
        return {
            "victim": self._source(model),
            "is_given": self.config.models[model].checkpoint is not None,
            "examples": self.paths.examples(
                data, "train" if run and run.sample == "train" else "test"
            ),
            "options": self.config.options(model, run),
        }

    def _plan_attacks(self, whole: RunSpec) -> tuple[tuple[AttackPlan, ...], dict[str, str]]:
        """Plan the run's attacks, and name their files of prepared work, by rule."""
        config, plans, prepared = self.config, [], {}
        for run in config.parts(whole):
            plans.append(plan := self._attack_plan(run))
            data = (run.proxy and config.recipe(run.proxy).data) or run.data
            inputs = RunInputs(
                self.pieces(run.victim).tokenizer,
                run.proxy and self._source(run.proxy),
                config.datasets[data].train and self.paths.examples(data, "train"),
                self._attack_plan(run.changed(changes=())).settings,
            )
            for kind in ATTACKS[plan.attack].prepares:
                if work := kind.for_run(plan.settings, inputs):
                    self.preparations[key := digest(kind.rule, work.plain())] = work
                    prepared[kind.rule] = self.paths.file(kind.folder, key)
        return tuple(plans), prepared

    def _attack_plan(self, run: RunSpec) -> AttackPlan:
        def in_this_run(resource: Resource | None, name: str | None) -> str | None:
            if resource and resource.of_proxy and run.proxy:
                return name or self.config.recipe(run.proxy).base
            if resource and (resource.kind, name) == ("data", TRAINING_ROWS):
                return self.paths.examples(run.data, "train")
            return name

        return renamed(self.config.attack_plan(run), in_this_run)
