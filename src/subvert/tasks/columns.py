"""Work out the task, and which column holds what."""

import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import regex

from subvert.data.names import OTHER_NAMES, OTHER_PAIRS, Chosen, columns_named, key, place_of
from subvert.data.table import Table
from subvert.data.values import is_prose, look_like_labels, mostly
from subvert.errors import InputError, listing
from subvert.records import Task
from subvert.tasks.catalogue import TAGS
from subvert.tasks.classification import Head

_PREDICTION_COLUMN = regex.compile("pred|model|output")  # names of columns that hold predictions


class ReadingModel(Protocol):
    """The model that will read the data, whose task and labels settle doubtful columns."""

    @property
    def labels(self) -> Sequence[str]: ...

    @property
    def head(self) -> Head: ...


class NoColumn(InputError):
    """No column has a name that tells what it holds."""


@dataclass(frozen=True)
class ColumnChoice:
    """A table's task, and the index of each column that is read."""

    task: Task
    columns: Mapping[str, int]  # by role. The labels or tags may be absent
    flags: Mapping[str, int]  # by label, if each label has a column of 0 and 1 instead
    caveats: Sequence[str] = ()

    @property
    def has_labels(self) -> bool:
        return bool(self.flags) or not self.columns.keys().isdisjoint({"label", "tags"})

    @property
    def read(self) -> list[int]:
        """List the indices of the columns to read: the texts, and then the labels."""
        return [*self.columns.values(), *self.flags.values()]


def choose_columns(
    table: Table, source: object, chosen: Chosen, model: ReadingModel | None
) -> ColumnChoice:
    if table.roles:
        return ColumnChoice(Task.TAGGING if "tokens" in table.roles else Task.TEXT, table.roles, {})
    return _Chooser(table, source, chosen, model).choose()


def no_column(role: str, source: object, table: Table) -> NoColumn:
    """Build the error for a role that no column fills, with advice that fits the table."""
    prose = [index for index, values in enumerate(table.first_values) if mostly(is_prose, values)]
    advice = f"Choose one with --{role}-column, by its name or its position from 1."
    if role == "text":
        advice = _text_advice(table, prose)
    elif len(table.header) == 1:
        advice = f"Add a column named {role}."
    if table.may_be_data:
        advice += " If that first row is data and no header, add --no-header."
    if table.is_named:
        return NoColumn(
            f"{source} has no column {role!r}; it has {listing(table.header)}.\n{advice}"
        )
    firsts = (f"{n}: {next(iter(values), '')}" for n, values in enumerate(table.first_values, 1))
    return NoColumn(
        f"{source} has no header that names a column {role!r}. Its columns start with "
        f"{listing(firsts)}.\n{advice}"
    )


def pair_flags(table: Table, first: int, second: int) -> str:
    premise, hypothesis = (_as_argument(table, index) for index in (first, second))
    return f"--premise-column {premise} --hypothesis-column {hypothesis}"


def _as_argument(table: Table, index: int) -> str:
    """Write a column as a flag's value: its name if that is safe, and else its position."""
    name = table.header[index]
    is_usable = name.strip() and name.isprintable() and name[0] != "-"
    # A name from a row that may be data would confirm that row as the header.
    is_name = table.is_named and not table.may_be_data
    is_position_taken = str(index + 1) in table.header
    return shlex.quote(name) if is_usable and (is_name or is_position_taken) else str(index + 1)


def _text_advice(table: Table, prose: Sequence[int]) -> str:
    pair = "--premise-column and --hypothesis-column"
    single = (
        "--text-column" if len(prose) != 1 else f"--text-column {_as_argument(table, prose[0])}"
    )
    return (
        f"For pairs of texts, add {pair_flags(table, *prose) if len(prose) == 2 else pair}; for "
        f"single texts, {single}; and for their labels, --label-column. Each takes a column's "
        "name, or its position from 1."
    )


class _Chooser:
    def __init__(
        self, table: Table, source: object, chosen: Chosen, model: ReadingModel | None
    ) -> None:
        self._table, self._source, self._model = table, source, model
        self._chosen = {role: place_of(name, table.header, source) for role, name in chosen.items()}
        self._caveats: list[str] = []

    def choose(self) -> ColumnChoice:
        wants_tags = self._model.head is TAGS if self._model else None
        if wants_tags is None and self._chosen.keys() & {"text", "premise", "hypothesis"}:
            wants_tags = False
        # Tagging files often carry a `text` column too, so tokens come first.
        tokens = self._one("tokens") if wants_tags is not False else None
        if wants_tags and tokens is None:
            tokens = self._one("text")
        tags = self._one("tags") if tokens is not None else None
        if tokens is not None and (tags is not None or wants_tags):
            return ColumnChoice(Task.TAGGING, _present(tokens=tokens, tags=tags), {})
        texts = self._pair() or _present(text=self._one("text"))
        label = self._label(texts.values())
        flags = self._flags() if label is None else {}
        if not texts and (label is not None or flags or self._is_lines_of_text()):
            texts = _present(text=self._only_prose([label, *flags.values()]))
        if texts:
            task = Task.TEXT if "text" in texts else Task.PAIR
            return ColumnChoice(task, {**texts, **_present(label=label)}, flags, self._caveats)
        if (tokens := self._one("tokens")) is not None:
            return ColumnChoice(Task.TAGGING, _present(tokens=tokens, tags=self._one("tags")), {})
        raise no_column("text", self._source, self._table)

    def _named(self, names: Iterable[str]) -> list[int]:
        return columns_named(names, self._table.header, self._source)

    def _candidates(self, role: str) -> list[int]:
        if role in self._chosen:
            return [self._chosen[role]]
        taken = self._chosen.values()
        exact = [index for index in self._named([role]) if index not in taken]
        return exact or [i for i in self._named(OTHER_NAMES[role].split()) if i not in taken]

    def _one(self, role: str, candidates: Sequence[int] | None = None) -> int | None:
        """Give the only candidate for a role, or None. Several candidates are an error."""
        columns = self._candidates(role) if candidates is None else candidates
        if len(columns) > 1:
            advice = f"Choose with --{role}-column."
            if role == "text":
                advice = _text_advice(self._table, columns)
            raise InputError(
                f"Any of {listing(self._table.header[i] for i in columns)} in {self._source} could "
                f"be the {role}. {advice}"
            )
        return columns[0] if columns else None

    def _pair(self) -> dict[str, int]:
        if "text" in self._chosen:
            return {}
        pair = _present(premise=self._one("premise"), hypothesis=self._one("hypothesis"))
        if len(pair) == 2:
            return pair
        if pair.keys() & self._chosen.keys():
            missing = "premise" if "hypothesis" in pair else "hypothesis"
            raise no_column(missing, self._source, self._table)
        for first, second in OTHER_PAIRS:
            if len(both := self._named([first]) + self._named([second])) == 2:
                return {"premise": both[0], "hypothesis": both[1]}
        return {}

    def _label(self, texts: Collection[int]) -> int | None:
        named = self._candidates("label")
        if len(named) == 1:
            return named[0]
        header, columns = self._table.header, self._table.first_values
        free = [index for index in range(len(header)) if index not in texts]
        if not (named or self._table.is_named) and len(header) > 1:
            named = [index for index in free if look_like_labels(columns[index])]
        if self._model is None:
            return self._by_values("label", named) if len(named) == 1 else None
        names = {label.casefold() for label in self._model.labels}
        fitting = [
            index
            for index in free
            if columns[index]
            and {value.casefold() for value in columns[index]} <= names
            and header[index].casefold() not in names  # a column for that one label
            and not _PREDICTION_COLUMN.search(key(header[index]))
        ]
        return self._by_values("label", fitting or named)

    def _flags(self) -> dict[str, int]:
        if not self._model:
            return {}
        labels = self._model.head.label_columns(self._model.labels)
        by_label = {label: self._named([label]) for label in labels}
        return {label: columns[0] for label, columns in by_label.items() if columns}

    def _is_lines_of_text(self) -> bool:
        return not self._table.is_named and len(self._table.header) == 1

    def _only_prose(self, taken: Sequence[int | None]) -> int | None:
        if self._is_lines_of_text() and 0 not in taken:
            return 0
        columns = enumerate(self._table.first_values)
        prose = [i for i, values in columns if i not in taken and mostly(is_prose, values)]
        return self._by_values("text", prose)

    def _by_values(self, role: str, candidates: Sequence[int]) -> int | None:
        """Accept a column for its values and not its name, and say so in a caveat."""
        index = self._one(role, candidates)
        if index is not None:
            self._caveats.append(
                f"{self._table.header[index]!r} of {self._source} was taken for the {role} by its "
                f"values, such as {listing(self._table.first_values[index][:1])}. Choose with "
                f"--{role}-column."
            )
        return index


def _present(**columns: int | None) -> dict[str, int]:
    return {role: index for role, index in columns.items() if index is not None}
