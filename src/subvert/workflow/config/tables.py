"""Tables and figures as data: which runs, which columns. docs/workflow.md describes each key."""

from functools import cache
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, PositiveInt, field_validator, model_validator

from subvert.bundled import TABLE_FOLDER
from subvert.errors import unknown_name
from subvert.settings.base import Settings

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]*"  # names become parts of paths
Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
Value = bool | int | float | Name
FIGURE_KINDS = ("sweep", "budget", "bars")


class RunSpec(Settings):
    """One attack on one victim: all that tells a run from another."""

    data: Name
    victim: Name
    attack: Name
    proxy: Name | None = None
    sample: Literal["random", "correct", "train"] = "random"
    changes: tuple[tuple[Name, Value], ...] = ()  # to the attack's settings


def run_name(run: RunSpec) -> str:
    changes = "".join(f"~{key}_{value}" for key, value in run.changes)
    proxy = f"+{run.proxy}" if run.proxy else ""
    sample = "" if run.sample == "random" else f"@{run.sample}"
    return f"{run.data}/{run.victim}/{run.attack}{changes}{proxy}{sample}"


class RowSpec(Settings):
    data: Name
    victim: Name
    attack: Name | None = None  # None: the row is about the victim or the data
    proxy: Name | None = None
    settings: dict[Name, Value] = Field(default_factory=dict)
    replay_from: Name | None = None  # the model whose examples are replayed on the victim
    replay_on: Name | None = None  # the model that the victim's examples are replayed on
    length: PositiveInt | None = None  # of the pieces that the row counts
    paper: list[float | None] = Field(default_factory=list)  # in the order of `paper_columns`

    @model_validator(mode="after")
    def _has_what_it_varies(self) -> Self:
        if self.attack is None and (self.settings or self.replay_from or self.replay_on):
            raise ValueError("a row with settings or a replay needs an attack")
        if self.replay_from and self.replay_on:
            raise ValueError("give replay_from or replay_on, not both")
        return self


class TableSpec(Settings):
    name: Name
    title: str
    note: str = ""
    kind: Literal["runs", "examples", "readers", "sweep", "budget", "bars"] = "runs"
    columns: list[str] = Field(default_factory=list)
    runs: Annotated[list[RowSpec], Field(min_length=1)]
    paper_columns: list[str] = Field(default_factory=list)
    hidden: list[str] = Field(default_factory=list)  # columns that only the Parquet file has
    optional: list[str] = Field(default_factory=list)  # those made only if `metrics` names theirs
    sample: Literal["random", "correct"] = "random"
    sweep: dict[Name, list[float]] = Field(default_factory=dict, max_length=1)
    test_against: Name | None = None  # an attack
    examples: PositiveInt = 2  # of each run
    same_rows: bool = False  # runs of one attack are shown on the rows that they share
    main: bool = False
    papers_names: bool = False  # its names go through `stand_ins`, and may be left undefined

    @property
    def is_figure(self) -> bool:
        return self.kind in FIGURE_KINDS

    @field_validator("runs", mode="before")
    @classmethod
    def _flatten(cls, rows: Any) -> Any:
        """Expand each row that has `runs` of its own. Those rows inherit its other keys."""
        if not isinstance(rows, list):
            return rows
        flat = []
        for row in rows:
            if isinstance(row, dict) and isinstance(row.get("runs"), list):
                shared = {key: value for key, value in row.items() if key != "runs"}
                flat += [
                    shared | r if isinstance(r, dict) else r for r in cls._flatten(row["runs"])
                ]
            else:
                flat.append(row)
        return flat

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if bool(self.columns) == (self.kind in ("examples", "budget")):
            raise ValueError(
                f"the kind {self.kind} {'takes no' if self.columns else 'needs'} columns"
            )
        if bool(self.sweep) != (self.kind == "sweep"):
            raise ValueError("`sweep` and `kind: sweep` go together")
        for key in ("paper_columns", "hidden", "optional"):
            if not set(getattr(self, key)) <= set(self.columns):
                raise ValueError(f"each of {key} must be among the columns")
        if any(len(row.paper) not in (0, len(self.paper_columns)) for row in self.runs):
            raise ValueError("a row's `paper` needs a figure, or null, for each of paper_columns")
        return self


class StandIns(Settings):
    """The models and data that stand in for the papers'. A name is replaced whole or in parts."""

    names: dict[Name, Name] = Field(default_factory=dict)
    proxies: dict[Name, Name] = Field(default_factory=dict)  # override `names` in a proxy's name
    by_table: dict[Name, dict[Name, Name]] = Field(default_factory=dict)  # override both
    columns: dict[str, str | None] = Field(default_factory=dict)  # None: not run
    caps: dict[Name, dict[str, Any]] = Field(default_factory=dict)  # for attacks with only a method
    random_rows: bool = False  # in place of rows that the victim gets right

    def rename(self, name: str, table: str, is_proxy: bool = False) -> str:
        ours = self.names | (self.proxies if is_proxy else {}) | self.by_table.get(table, {})
        return ours.get(name) or "-".join(ours.get(part, part) for part in name.split("-"))


def bundled_tables(name: str) -> list[dict[str, Any]]:
    """Read a set of the tables that come with subvert, or one table of a set."""
    if name not in (known := _bundled()):
        raise unknown_name("table or set of tables", name, sorted(known))
    return [{**table, "papers_names": True} for table in known[name]]


@cache
def _bundled() -> dict[str, list[dict[str, Any]]]:
    sets = {
        path.stem: yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)
        for path in TABLE_FOLDER.glob("*.yaml")
    }
    return sets | {table["name"]: [table] for tables in sets.values() for table in tables}
