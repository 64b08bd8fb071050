"""Work out the task, and which column holds what."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

import regex

from subvert.data.table import Table
from subvert.errors import InputError, listing
from subvert.records import Task, is_multi_label

LAYOUTS = {
    Task.TAGGING: ("tokens", "tags"),
    Task.PAIR: ("premise", "hypothesis", "label"),
    Task.TEXT: ("text", "label"),
}
HEADER_WITHIN_ROWS = 30
_OTHER_NAMES = {
    "text": "sentence review review_text comment comment_text content body message tweet utterance",
    "label": "labels gold_label class category target sentiment intent",
    "tokens": "words",
    "tags": "ner_tags ner slots labels",
    "premise": "",
    "hypothesis": "",
}
_OTHER_PAIRS = (
    *(("sentence1", "sentence2"), ("text1", "text2"), ("question1", "question2")),
    *(("text_a", "text_b"), ("text", "text_pair"), ("question", "sentence")),
)
_ROWS_LOOKED_AT = 200
_MODELS_OWN = regex.compile("pred|model|output")  # a column of answers, and not of truth

Chosen = Mapping[Any, str]  # the source's own name for a standard column


class Reader(Protocol):
    """The model that will read the data, whose task and labels settle doubtful columns."""

    @property
    def labels(self) -> Sequence[str]: ...

    @property
    def is_tagger(self) -> bool: ...


class NoColumn(InputError):
    """No column has a name that tells what it holds."""


@dataclass(frozen=True)
class Choice:
    task: Task
    columns: Mapping[str, int]  # by standard name. That of the labels or tags may be absent
    flags: Mapping[str, int]  # in its place, a column of 0 and 1 for each label


def find_header(rows: Iterable[Sequence[str]], chosen: Chosen) -> tuple[tuple[int, bool], int]:
    """How surely one of the first rows is the header, and its index."""
    known = {key(name) for role, others in _OTHER_NAMES.items() for name in (role, *others.split())}
    known |= {key(name) for pair in _OTHER_PAIRS for name in pair} | set(map(key, chosen.values()))
    best = (0, False), 0
    above: list[int] = []  # the widths of the rows since the last empty one
    for index, row in enumerate(islice(rows, HEADER_WITHIN_ROWS)):
        names = [key(cell) for cell in row if cell.strip()]
        found = min(2, len(known.intersection(names)))
        # One known word under rows of the same shape is more likely a cell than a header.
        if found == 1 and sum(width >= len(names) for width in above) > (len(names) == 1):
            found = 0
        above = [*above, len(names)] if names else []
        # A lone `Review` may well be a title.
        sureness = found, found > 0 and (len(names) > 1 or names[0] in _OTHER_NAMES)
        if sureness > best[0]:
            best = sureness, index
    return best


def key(name: str) -> str:
    return regex.sub(r"[\s_-]+", "", name).casefold()


def choose_columns(table: Table, source: object, chosen: Chosen, model: Reader | None) -> Choice:
    return _Chooser(table, source, chosen, model).choose()


def no_column(role: str, source: object, header: Sequence[str]) -> NoColumn:
    return NoColumn(
        f"{source} has no column {role!r}; it has {listing(header)}.\n"
        f"Rename one or name it with --{role}-column. The first row of a table must be its header."
    )


class _Chooser:
    def __init__(self, table: Table, source: object, chosen: Chosen, model: Reader | None) -> None:
        self._table, self._source, self._model = table, source, model
        self._keys = [key(name) for name in table.header]
        if absent := [own for own in chosen.values() if key(own) not in self._keys]:
            raise InputError(
                f"{source} has no column {listing(absent)}; it has {listing(table.header)}."
            )
        self._chosen = {role: self._named([own])[0] for role, own in chosen.items()}

    def choose(self) -> Choice:
        wants_tags = self._model.is_tagger if self._model else None
        if wants_tags is None and self._chosen.keys() & {"text", "premise", "hypothesis"}:
            wants_tags = False
        # Tagging files often carry a `text` column too, so tokens come first.
        tokens = self._one("tokens") if wants_tags is not False else None
        if wants_tags and tokens is None:
            tokens = self._one("text")
        tags = self._one("tags") if tokens is not None else None
        if tokens is not None and (tags is not None or wants_tags):
            return Choice(Task.TAGGING, _present(tokens=tokens, tags=tags), {})
        texts = self._pair() or _present(text=self._one("text"))
        label = self._label(texts.values())
        flags = self._flags() if label is None else {}
        if not texts and (label is not None or flags):
            texts = _present(text=self._only_prose([label, *flags.values()]))
        if texts:
            task = Task.TEXT if "text" in texts else Task.PAIR
            return Choice(task, {**texts, **_present(label=label)}, flags)
        if (tokens := self._one("tokens")) is not None:
            return Choice(Task.TAGGING, _present(tokens=tokens, tags=self._one("tags")), {})
        raise no_column("text", self._source, self._table.header)

    def _named(self, names: Iterable[str]) -> list[int]:
        wanted = set(map(key, names))
        found = [index for index, name in enumerate(self._keys) if name in wanted]
        if repeated := {self._keys[i] for i in found if self._keys.count(self._keys[i]) > 1}:
            raise InputError(
                f"{self._source} has more than one column {listing(repeated)}. Rename one."
            )
        return found

    def _candidates(self, role: str) -> list[int]:
        if role in self._chosen:
            return [self._chosen[role]]
        taken = self._chosen.values()
        exact = [index for index in self._named([role]) if index not in taken]
        return exact or [i for i in self._named(_OTHER_NAMES[role].split()) if i not in taken]

    def _one(self, role: str, candidates: Sequence[int] | None = None) -> int | None:
        found = self._candidates(role) if candidates is None else candidates
        if len(found) > 1:
            raise InputError(
                f"Any of {listing(self._table.header[i] for i in found)} in {self._source} could "
                f"be the {role}. Choose with --{role}-column."
            )
        return found[0] if found else None

    def _pair(self) -> dict[str, int]:
        if "text" in self._chosen:
            return {}
        pair = _present(premise=self._one("premise"), hypothesis=self._one("hypothesis"))
        if len(pair) == 2:
            return pair
        if pair.keys() & self._chosen.keys():
            missing = "premise" if "hypothesis" in pair else "hypothesis"
            raise no_column(missing, self._source, self._table.header)
        for first, second in _OTHER_PAIRS:
            if len(both := self._named([first]) + self._named([second])) == 2:
                return {"premise": both[0], "hypothesis": both[1]}
        return {}

    def _label(self, texts: Iterable[int]) -> int | None:
        found = self._candidates("label")
        if len(found) == 1:
            return found[0]
        if self._model is None:
            return None
        names = {label.casefold() for label in self._model.labels}
        # A label in the header means that the first row is data.
        taken = {
            *texts,
            *(i for i, own in enumerate(self._table.header) if own.casefold() in names),
        }
        taken |= {i for i, name in enumerate(self._keys) if _MODELS_OWN.search(name)}
        fitting = [
            index
            for index, values in enumerate(self._first_values())
            if index not in taken and values and {value.casefold() for value in values} <= names
        ]
        return self._one("label", fitting or found)

    def _flags(self) -> dict[str, int]:
        labels = self._model.labels if self._model else ()
        if not is_multi_label(labels):
            return {}
        found = {label: self._named([label]) for label in labels[1:]}
        missing = [label for label, columns in found.items() if not columns]
        if 0 < len(missing) < len(found):
            raise InputError(
                f"{self._source} has columns for some of the model's labels, and none for "
                f"{listing(missing)}. Add those, or give one column of labels."
            )
        return {label: columns[0] for label, columns in found.items() if columns}

    def _only_prose(self, taken: Sequence[int | None]) -> int | None:
        prose = [
            index
            for index, values in enumerate(self._first_values())
            if index not in taken and 2 * sum(map(_is_prose, values)) > len(values)
        ]
        return self._one("text", prose)

    def _first_values(self) -> list[list[str]]:
        """Of each column, those that are not empty."""
        indices = range(len(self._keys))
        rows = list(islice(self._table.rows(indices), _ROWS_LOOKED_AT))
        cells = ([str(row[i]).strip() for row in rows if row[i] is not None] for i in indices)
        return [list(filter(None, column)) for column in cells]


def _is_prose(value: str) -> bool:
    return regex.search(r"\p{L}\W* \W*\p{L}|[\p{Han}\p{Hiragana}]{4}", value[:1000]) is not None


def _present(**columns: int | None) -> dict[str, int]:
    return {role: index for role, index in columns.items() if index is not None}
