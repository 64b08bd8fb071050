"""The schema of config.yaml. docs/workflow.md describes each key."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, model_validator

from subvert.errors import InputError, unknown_name
from subvert.records import Task
from subvert.settings.attacks import MINILM, AttackSettings
from subvert.settings.base import Settings
from subvert.settings.catalogue import attack_entry, resolve_attack
from subvert.settings.columns import METRIC_OF_COLUMN
from subvert.settings.run import Budget, Hardware, Seed, TrainingSettings

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]*"  # names become parts of paths
Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]


class DataSpec(Settings):
    task: Task
    test: str
    train: str | None = None
    test_split: str = "test"
    train_split: str = "train"
    rows: PositiveInt = 100
    edit_premise: bool = False


class ModelSpec(Settings):
    checkpoint: str | None = None
    base: str | None = None
    data: Name | None = None
    training: TrainingSettings = TrainingSettings()

    @model_validator(mode="after")
    def _is_given_or_trained(self) -> Self:
        to_train = (self.base is not None, self.data is not None)
        if to_train != (self.checkpoint is None,) * 2:
            raise ValueError("give either checkpoint, or base and data")
        return self


class AttackSpec(Settings):
    method: str
    settings: dict[str, Any] = Field(default_factory=dict)
    budget: Budget = Budget()


class RunSpec(Settings):
    data: Name
    victim: Name
    attack: Name
    proxy: Name | None = None


class TableSpec(Settings):
    name: Name
    title: str
    note: str = ""
    columns: Annotated[list[str], Field(min_length=1)]
    runs: Annotated[list[RunSpec], Field(min_length=1)]


class MetricModels(Settings):
    similarity: str = MINILM
    perplexity: str = "openai-community/gpt2"


class WorkflowConfig(Settings):
    results: Annotated[str, Field(pattern=r"^[^{}]+$")] = "results"
    seed: Seed = 0
    shard_rows: PositiveInt = 50
    threads: PositiveInt = 4
    hardware: Hardware = Hardware()
    metrics: MetricModels = MetricModels()
    datasets: dict[Name, DataSpec]
    models: dict[Name, ModelSpec]
    attacks: dict[Name, AttackSpec]
    tables: Annotated[list[TableSpec], Field(min_length=1)]

    @property
    def runs(self) -> list[RunSpec]:
        """Each once, however many tables show it."""
        return list(dict.fromkeys(run for table in self.tables for run in table.runs))

    def attack_settings(self, run: RunSpec) -> AttackSettings:
        attack = self.attacks[run.attack]
        task = self.datasets[run.data].task
        return resolve_attack(attack.method, attack.settings, task, run.proxy is not None)

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for name, model in self.models.items():
            if model.data is not None:
                _require("data set", model.data, self.datasets)
                if self.datasets[model.data].train is None:
                    raise InputError(f"{name} trains on {model.data}, which has no train rows.")
        for attack in self.attacks.values():
            attack_entry(attack.method).settings.resolve(attack.settings, Task.TEXT, attack.method)
        if len({table.name for table in self.tables}) < len(self.tables):
            raise InputError("Two tables have the same name.")
        for run in self.runs:
            self._check_run(run)
        for table in self.tables:
            self._check_columns(table)
        return self

    def _check_run(self, run: RunSpec) -> None:
        _require("data set", run.data, self.datasets)
        _require("attack", run.attack, self.attacks)
        for model in filter(None, (run.victim, run.proxy)):
            _require("model", model, self.models)
        needs = attack_entry(self.attacks[run.attack].method).proxy
        if run.proxy is None and needs == "required":
            raise InputError(f"{run.attack} needs a proxy: add `proxy:` and a model to its run.")
        if run.proxy is not None and needs == "unused":
            raise InputError(f"{run.attack} uses no proxy: remove `proxy:` from its run.")
        self.attack_settings(run)

    def _check_columns(self, table: TableSpec) -> None:
        tagging = all(self.datasets[run.data].task is Task.TAGGING for run in table.runs)
        for column in table.columns:
            _require("column", column, METRIC_OF_COLUMN)
            if METRIC_OF_COLUMN[column] == "entity_counts" and not tagging:
                raise InputError(f"{column} needs tagging data in every run of {table.name}.")


def _require(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise unknown_name(kind, name, known)
