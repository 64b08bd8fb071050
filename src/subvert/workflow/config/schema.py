"""The schema of config.yaml. docs/workflow.md describes each key."""

import math
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, ValidationInfo, field_validator, model_validator

from subvert.attacks.catalogue import ATTACKS, cheapest_first, check_goal
from subvert.attacks.description import TRAINING_ROWS
from subvert.errors import InputError, unknown_name
from subvert.metrics.catalogue import METRICS, metric_settings
from subvert.noisy_text.settings import NoiseSettings
from subvert.operations.options import AttackOptions
from subvert.records import Task
from subvert.reporting.columns import run_columns
from subvert.runner.plan import AttackPlan
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Settings, Several
from subvert.settings.resources import resources_in
from subvert.settings.run import Hardware, Seed
from subvert.tasks.catalogue import ROWS
from subvert.workflow.config.experiment import AttackSpec, Conditions, DataSpec, ModelSpec
from subvert.workflow.config.rows import Row, resolve_rows, seeded, unseeded, with_seeded_models
from subvert.workflow.config.tables import (
    Name,
    RunSpec,
    StandIns,
    TableSpec,
    bundled_tables,
    run_name,
)
from subvert.workflow.human_eval.scores import READER_COLUMNS
from subvert.workflow.tables.columns import SOURCES_WITHOUT_ATTACK, source_of, table_columns

_AS_IN_TPGD = {"lower_case": True, "start_token": False}
FolderName = Annotated[str, Field(pattern=r"^[^{}]+$")]


class ReaderSettings(Settings):
    folder: FolderName = "ratings"  # filled sheets go in a folder here, named as their table
    raters: Annotated[int, Field(ge=1, le=100)] = 3
    texts: PositiveInt = 100  # of each source


class WorkflowConfig(Settings):
    standalone: bool = False  # read by the Snakefile: leave config.yaml out
    results: FolderName = "results"
    progress: FolderName | None = None  # of unfinished jobs; None is a folder in the results
    label: str = ""  # printed on the papers' tables
    seed: Seed = 0
    more_seeds: Annotated[tuple[Seed, ...], Several] = ()  # each repeats the whole experiment
    shard_rows: PositiveInt = 50
    threads: PositiveInt | Literal["half"] = 4
    hardware: Hardware = Hardware()
    metrics: dict[str, Any] = Field(default_factory=dict)  # settings, by metric
    readers: ReaderSettings = ReaderSettings()
    noise: NoiseSettings = NoiseSettings()  # for the target `noise`
    datasets: dict[Name, DataSpec]
    models: dict[Name, ModelSpec]
    tables: Annotated[list[TableSpec], Field(min_length=1)]
    stand_ins: StandIns = StandIns()
    attacks: dict[Name, AttackSpec]  # after the two fields that its validator reads
    # Patterns of the runs that fill the papers' tables
    only: Annotated[tuple[str, ...], Several] = ("*",)
    row_shares: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=dict)
    published: FolderName = "results/published"

    @cached_property
    def rows(self) -> dict[str, list[Row]]:
        return {table.name: resolve_rows(table, self) for table in self.tables}

    @property
    def filled_rows(self) -> list[Row]:
        return [row for rows in self.rows.values() for row in rows if row.ours]

    @property
    def runs(self) -> list[RunSpec]:
        """Each run that a table shows or that a retrained model learns from, listed once."""
        rows = self.filled_rows
        shown = [row.run for row in rows] + [row.replay[0] for row in rows if row.replay]
        met = [row.ours.victim for row in rows if row.ours]
        met += [row.replay[1] for row in rows if row.replay]
        met += [model for run in shown if run for model in (run.victim, run.proxy) if model]
        return list(dict.fromkeys(filter(None, [*shown, *map(self.source_run, met)])))

    @property
    def needed_metrics(self) -> set[str]:
        shown = {
            source_of(column or "", Task.TEXT)
            for table in self.tables
            if any(row.run for row in self.rows[table.name])
            for column in self.columns(table).values()
        }
        parts = [part for run in self.runs for part in self.parts(run)]
        constrained = any(self.attacks[part.attack].keep_meaning for part in parts)
        return {metric for metric in METRICS if metric in shown} | (
            {"meaning"} if constrained else set()
        )

    def columns(self, table: TableSpec) -> dict[str, str | None]:
        """Map each declared column to the one that is computed in its place, if any."""
        swaps = self.stand_ins.columns if table.papers_names else {}
        computed = {column: swaps.get(column, column) for column in table.columns}
        return {
            column: key
            for column, key in computed.items()
            if column not in table.optional or source_of(key or "", Task.TEXT) in self.metrics
        }

    def recipe(self, model: str) -> ModelSpec:
        """Look up the model's entry or, if it is retrained, that of the model that it repeats."""
        return self.models[self.models[model].retrain or model]

    def source_run(self, model: str) -> RunSpec | None:
        """Describe the attack on training rows whose successes a retrained model learns from."""
        spec, data = self.models[model], self.recipe(model).data
        if not (spec.retrain and spec.attack and data):
            return None
        return RunSpec(
            data=data, victim=spec.retrain, attack=spec.attack, proxy=spec.proxy, sample="train"
        )

    def rows_attacked(self, run: RunSpec) -> int:
        data = self.datasets[run.data]
        rows = data.rows
        if run.sample == "train":
            limit = self.recipe(run.victim).training.limit
            rows = min(data.attacked_train_rows, limit or data.attacked_train_rows)
        share = self.attacks[run.attack].row_share * self.row_share(run_name(run))
        return max(1, math.ceil(round(rows * share, 6)))

    def parts(self, run: RunSpec) -> list[RunSpec]:
        """List the run itself or, for a worst case, a run of each attack, cheapest first."""
        names = {self.attacks[name].method: name for name in self.attacks[run.attack].worst_of}
        return [
            run.model_copy(
                update={
                    "attack": names[method],
                    "proxy": None if ATTACKS[method].proxy == "unused" else run.proxy,
                }
            )
            for method in cheapest_first(names)
        ] or [run]

    def attack_plan(self, run: RunSpec) -> AttackPlan:
        attack = self.attacks[run.attack]
        if attack.worst_of:
            raise InputError(f"{run.attack} is a worst case, so a row cannot change its settings.")
        values = attack.settings | attack.by_data.get(run.data, {}) | dict(run.changes)
        meaning = metric_settings("meaning", self.metrics) if attack.keep_meaning else None
        rest = {"budget": attack.budget, "seed": self.seed_of(run.victim), "meaning": meaning}
        task = self.datasets[run.data].task
        return AttackPlan.resolve(attack.method, values, task, run.proxy is not None, **rest)

    def attack_settings(self, run: RunSpec) -> AttackSettings:
        return self.attack_plan(run).settings

    def options(self, model: str, run: RunSpec | None = None) -> AttackOptions:
        """Build the options that open a model, with any run's goal and defence."""
        values = self.models[model].model_dump(include={"positive", "threshold", "map_label"})
        if run is not None:
            values |= self.attacks[run.attack].part(Conditions).plain()
            values["edit_premise"] = self.datasets[run.data].edit_premise
            values["first_tag"] |= self.judges_first_tag(run.data) and not values["leak"]
        return AttackOptions.parse({**values, "seed": self.seed_of(model)})

    @property
    def follows_the_papers(self) -> bool:
        """Whether a table shows the papers' figures, so that ours are measured in the same way."""
        return any(table.papers_names and table.paper_columns for table in self.tables)

    def metric(self, name: str) -> Any:
        """Resolve a metric's settings."""
        own = metric_settings(name, self.metrics)
        unset = type(own).model_fields.keys() - own.model_fields_set
        papers = {key: value for key, value in _AS_IN_TPGD.items() if key in unset}
        return own.changed(**papers) if self.follows_the_papers and name in METRICS.ours else own

    def judges_first_tag(self, name: str) -> bool:
        data = self.datasets[name]
        usual = self.follows_the_papers and ROWS[data.task].head.goal_scope.has_tags
        return usual if data.first_tag is None else data.first_tag

    def row_share(self, name: str) -> float:
        """Find the share of the rows that the run with this name attacks."""
        name = unseeded(name)
        shares = (s for pattern, s in self.row_shares.items() if fnmatchcase(name, pattern))
        return next(shares, 1.0)

    def seed_of(self, model: str) -> int:
        """Find the seed for training this model, and for the runs in which it is the victim."""
        return next((s for s in self.more_seeds if model.endswith(seeded("", s))), self.seed)

    @staticmethod
    def require(kind: str, name: str, known: Collection[str]) -> None:
        if name not in known:
            raise unknown_name(kind, name, known)

    def check_run(self, run: RunSpec) -> None:
        needs = {ATTACKS[self.attacks[part.attack].method].proxy for part in self.parts(run)}
        if run.proxy is None and "required" in needs:
            raise InputError(f"{run.attack} needs a proxy: add `proxy:` and a model to its run.")
        if run.proxy is not None and needs == {"unused"}:
            raise InputError(f"{run.attack} uses no proxy: remove `proxy:` from its run.")
        data = self.datasets[run.data]
        if run.sample == "correct" and not ROWS[data.task].one_target_per_row:
            raise InputError(f"{run.data} is {data.task} data, which needs `sample: random`.")
        for part in self.parts(run):
            check_goal(self.attacks[part.attack].method, self.attacks[run.attack].to_label)
            named = {(kind.kind, name) for kind, name in resources_in(self.attack_settings(part))}
            if ("data", TRAINING_ROWS) in named and data.train is None:
                raise InputError(f"{part.attack} needs train rows, and {run.data} has none.")

    @field_validator("tables", mode="before")
    @classmethod
    def _with_bundled_tables(cls, tables: Any) -> Any:
        if not isinstance(tables, list):
            return tables
        return [
            t
            for each in tables
            for t in (bundled_tables(each) if isinstance(each, str) else [each])
        ]

    @field_validator("models")
    @classmethod
    def _with_more_seeds(cls, models: dict[str, ModelSpec], info: ValidationInfo) -> Any:
        """Add a copy of each model for each further seed."""
        seeds = info.data.get("more_seeds", ())
        if len({info.data.get("seed"), *seeds}) <= len(seeds):
            raise ValueError("more_seeds repeats a seed")
        ends = tuple(seeded("", seed) for seed in seeds)
        return models | {
            seeded(name, seed): with_seeded_models(model, ("retrain", "proxy"), seed)
            for seed in seeds
            for name, model in models.items()
            if not name.endswith(ends)
        }

    @field_validator("attacks")
    @classmethod
    def _with_caps(cls, attacks: dict[str, AttackSpec], info: ValidationInfo) -> Any:
        """Apply the stand-ins' caps, but only in a config that builds the papers' tables."""
        if not any(table.papers_names for table in info.data.get("tables", ())):
            return attacks
        capped = dict(attacks)
        for name, caps in info.data.get("stand_ins", StandIns()).caps.items():
            cls.require("attack", name, attacks)
            if attacks[name].model_fields_set == {"method"}:
                method = {"method": attacks[name].method}
                capped[name] = AttackSpec.parse(method | caps, f"stand_ins.caps.{name}")
        return capped

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for name in self.metrics:
            metric_settings(name, self.metrics)
        for name, attack in self.attacks.items():
            self._check_attack(name, attack)
        for name, model in self.models.items():
            if model.data is not None:
                self.require("data set", model.data, self.datasets)
                if self.datasets[model.data].train is None:
                    raise InputError(f"{name} trains on {model.data}, which has no train rows.")
        for name, model in self.models.items():
            if model.retrain is not None:
                self._check_retraining(name, model)
        if len({table.name for table in self.tables}) < len(self.tables):
            raise InputError("Two tables have the same name.")
        for table in self.tables:
            self._check_columns(table)
        if not self.filled_rows:
            raise InputError(
                "No row of any table can be filled. Check `stand_ins`, and `only`, whose patterns "
                "must match a run's whole name: end them with *, as in 'sst2/*/tpgd*'."
            )
        return self

    def _check_attack(self, name: str, attack: AttackSpec) -> None:
        if attack.method:
            ATTACKS[attack.method].Settings.resolve(attack.settings, Task.TEXT, attack.method)
        for data in attack.by_data:
            self.require("data set", data, self.datasets)
        for member in attack.worst_of:
            self.require("attack", member, self.attacks)
            if self.attacks[member].part(Conditions) not in (Conditions(), attack.part(Conditions)):
                raise InputError(
                    f"{name} needs the same goal and defence as {member}, which it runs."
                )
        methods = {self.attacks[member].method for member in attack.worst_of}
        if len(methods - {""}) < len(attack.worst_of):
            raise InputError(f"Each attack in {name}.worst_of needs a method, and a different one.")

    def _check_retraining(self, name: str, model: ModelSpec) -> None:
        self.require("attack", model.attack or "", self.attacks)
        for other in filter(None, (model.retrain, model.proxy)):
            self.require("model", other, self.models)
            if self.models[other].retrain:
                raise InputError(f"{name} builds on {other}, which is retrained itself.")
        run = self.source_run(name)
        if run is None or self.recipe(name).skip_rows:
            raise InputError(
                f"{name} retrains {model.retrain}, which needs base and data, and no skip_rows."
            )
        self.check_run(run)

    def _check_columns(self, table: TableSpec) -> None:
        known = table_columns()
        if table.kind == "readers":  # beside people's answers, only a metric's
            known = {k: c for k, c in known.items() if (c.source or "") in METRICS} | READER_COLUMNS
        computed = [column for column in self.columns(table).values() if column]
        for column in (*table.columns, *computed):
            self.require("column", column, known)
        for row in filter(None, (row.ours for row in self.rows[table.name])):
            task = self.datasets[row.data].task
            sources = {source_of(column, task) for column in computed}
            for column in computed:
                if column in run_columns() and run_columns()[column].source != source_of(
                    column, task
                ):
                    raise InputError(f"{column} needs tagging data in every run of {table.name}.")
            about_victim = bool(sources) and sources <= {*SOURCES_WITHOUT_ATTACK}
            if row.attack is None and table.kind != "readers" and not about_victim:
                raise InputError(f"Each row of {table.name} needs an attack, for its columns.")
            if "pieces" in sources and row.length is None:
                raise InputError(f"Each row of {table.name} needs the `length` of its pieces.")
