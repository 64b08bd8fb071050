"""From a table's declared rows to the runs that fill them, in one config."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from subvert.settings.base import Part
from subvert.workflow.config.tables import RowSpec, RunSpec, TableSpec, run_name

if TYPE_CHECKING:
    from subvert.workflow.config.schema import WorkflowConfig

_MODEL_KEYS = ("victim", "proxy", "replay_from", "replay_on")


@dataclass(frozen=True)
class Row:
    declared: RowSpec
    ours: RowSpec | None = None  # in the config's names; None if the config cannot fill it
    run: RunSpec | None = None

    @property
    def name(self) -> str:
        """The name of the row's run, or of the data and the victim that the row is about."""
        spec = self.ours or self.declared
        return run_name(self.run) if self.run else f"{spec.data}/{spec.victim}/"

    @property
    def replay(self) -> tuple[RunSpec, str] | None:
        """The run whose examples are replayed, and the model that meets them."""
        if self.ours and self.run and self.ours.replay_from:
            return self.run.model_copy(update={"victim": self.ours.replay_from}), self.ours.victim
        if self.ours and self.run and self.ours.replay_on:
            return self.run, self.ours.replay_on
        return None


def seeded(model: str, seed: int) -> str:
    """Name the copy of a model that belongs to one of `more_seeds`."""
    return f"{model}.seed{seed}"


def unseeded(name: str) -> str:
    return re.sub(r"\.seed\d+", "", name)


def with_seeded_models(spec: Part, keys: Iterable[str], seed: int) -> Part:
    return spec.changed(**{key: seeded(name, seed) for key in keys if (name := getattr(spec, key))})


def resolve_rows(table: TableSpec, config: WorkflowConfig) -> list[Row]:
    rows = _first_seeds_rows(table, config)
    seeds = () if table.kind in ("examples", "readers") else config.more_seeds
    return rows + [
        Row(
            row.declared,
            with_seeded_models(row.ours, _MODEL_KEYS, seed),
            row.run and with_seeded_models(row.run, ("victim", "proxy"), seed),
        )
        for seed in seeds
        for row in rows
        if row.ours
    ]


def _first_seeds_rows(table: TableSpec, config: WorkflowConfig) -> list[Row]:
    rows = [_resolve(row, table, config) for row in _swept(table)]
    if not table.papers_names:
        return rows
    # If one stand-in would fill several rows, it fills the one with its own names, or the first.
    chosen: dict[str, Row] = {}
    for row in rows:
        if row.ours is not None:
            key = row.ours.model_dump_json(exclude={"paper"})
            if key not in chosen or _own_names(row) > _own_names(chosen[key]):
                chosen[key] = row
    filled = set(map(id, chosen.values()))
    return [row if id(row) in filled else replace(row, ours=None, run=None) for row in rows]


def _own_names(row: Row) -> int:
    return sum(getattr(row.ours, k) == getattr(row.declared, k) for k in ("data", *_MODEL_KEYS))


def _swept(table: TableSpec) -> list[RowSpec]:
    return [
        row.model_copy(update={"settings": {**row.settings, key: value}})
        for key, values in table.sweep.items()
        for row in table.runs
        for value in values
    ] or table.runs


def _resolve(declared: RowSpec, table: TableSpec, config: WorkflowConfig) -> Row:
    ours = declared
    if table.papers_names:
        names = {
            key: config.stand_ins.rename(name, table.name, is_proxy=key == "proxy")
            for key in ("data", *_MODEL_KEYS)
            if (name := getattr(declared, key))
        }
        ours = declared.model_copy(update=names)
    for kind, name, known in _references(ours, config):
        if name not in known and table.papers_names:
            return Row(declared)
        config.require(kind, name, known)
    run = _run(ours, table, config) if ours.attack else None
    path = Row(declared, ours, run).name
    is_wanted = any(fnmatchcase(path, pattern) for pattern in config.only)
    if table.papers_names and not (is_wanted and config.row_share(path)):
        return Row(declared)
    return Row(declared, ours, run)


def _references(row: RowSpec, config: WorkflowConfig) -> list[tuple[str, str, Any]]:
    named = [("data set", row.data, config.datasets), ("attack", row.attack, config.attacks)]
    named += [("model", getattr(row, key), config.models) for key in _MODEL_KEYS]
    return [(kind, name, known) for kind, name, known in named if name is not None]


def _run(row: RowSpec, table: TableSpec, config: WorkflowConfig) -> RunSpec:
    sample = "random" if table.papers_names and config.stand_ins.random_rows else table.sample
    run = RunSpec(
        data=row.data, victim=row.victim, attack=row.attack or "", proxy=row.proxy, sample=sample
    )
    config.check_run(run)
    if not row.settings:
        return run
    # A change to the value that a setting has anyway makes no new run.
    usual = config.attack_settings(run)
    changed = config.attack_settings(run.model_copy(update={"changes": row.settings.items()}))
    values = {key: getattr(changed, key) for key in sorted(row.settings)}
    changes = tuple((key, value) for key, value in values.items() if value != getattr(usual, key))
    return run.model_copy(update={"changes": changes})
