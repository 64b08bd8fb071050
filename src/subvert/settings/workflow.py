"""The schema of config.yaml. docs/workflow.md describes each key."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, model_validator

from subvert.errors import InputError, unknown_name
from subvert.records import Task
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Settings
from subvert.settings.catalogue import attack_entry, cheapest_first, resolve_attack
from subvert.settings.columns import METRIC_OF_COLUMN
from subvert.settings.metrics import MetricModels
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
    method: str = ""
    settings: dict[str, Any] = Field(default_factory=dict)
    budget: Budget = Budget()
    keep_meaning: bool = False
    worst_of: tuple[Name, ...] = ()  # other attacks, each with its own settings and budget

    @model_validator(mode="after")
    def _is_one_or_several(self) -> Self:
        own = self.method or self.settings or self.keep_meaning or self.budget != Budget()
        if own if self.worst_of else not self.method:
            raise ValueError("give either a method, or worst_of and nothing else")
        return self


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

    @property
    def needed_metrics(self) -> set[str]:
        shown = {METRIC_OF_COLUMN[column] for table in self.tables for column in table.columns}
        parts = [part for run in self.runs for part in self.parts(run)]
        constrained = any(self.attacks[part.attack].keep_meaning for part in parts)
        return {metric for metric in shown if metric} | ({"meaning"} if constrained else set())

    def parts(self, run: RunSpec) -> list[RunSpec]:
        """The run itself or, for a worst case, a run of each of its attacks, cheapest first."""
        names = {self.attacks[name].method: name for name in self.attacks[run.attack].worst_of}
        return [
            run.model_copy(
                update={
                    "attack": names[method],
                    "proxy": None if attack_entry(method).proxy == "unused" else run.proxy,
                }
            )
            for method in cheapest_first(names)
        ] or [run]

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
        for name, attack in self.attacks.items():
            self._check_attack(name, attack)
        if len({table.name for table in self.tables}) < len(self.tables):
            raise InputError("Two tables have the same name.")
        for run in self.runs:
            self._check_run(run)
        for table in self.tables:
            self._check_columns(table)
        return self

    def _check_attack(self, name: str, attack: AttackSpec) -> None:
        if attack.method:
            attack_entry(attack.method).settings.resolve(attack.settings, Task.TEXT, attack.method)
        for member in attack.worst_of:
            _require("attack", member, self.attacks)
        methods = {self.attacks[member].method for member in attack.worst_of}
        if len(methods - {""}) < len(attack.worst_of):
            raise InputError(f"Each attack in {name}.worst_of needs a method, and a different one.")

    def _check_run(self, run: RunSpec) -> None:
        _require("data set", run.data, self.datasets)
        _require("attack", run.attack, self.attacks)
        for model in filter(None, (run.victim, run.proxy)):
            _require("model", model, self.models)
        needs = {attack_entry(self.attacks[part.attack].method).proxy for part in self.parts(run)}
        if run.proxy is None and "required" in needs:
            raise InputError(f"{run.attack} needs a proxy: add `proxy:` and a model to its run.")
        if run.proxy is not None and needs == {"unused"}:
            raise InputError(f"{run.attack} uses no proxy: remove `proxy:` from its run.")
        for part in self.parts(run):
            self.attack_settings(part)

    def _check_columns(self, table: TableSpec) -> None:
        tagging = all(self.datasets[run.data].task is Task.TAGGING for run in table.runs)
        for column in table.columns:
            _require("column", column, METRIC_OF_COLUMN)
            if METRIC_OF_COLUMN[column] == "entity_counts" and not tagging:
                raise InputError(f"{column} needs tagging data in every run of {table.name}.")


def _require(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise unknown_name(kind, name, known)
