"""Turn the exports of Label Studio, Prodigy and spaCy into plain columns.

These tools nest their labels, and keep rows that no annotator confirmed beside those that are true.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from subvert.data.cells import is_null
from subvert.data.names import KNOWN_NAMES, OTHER_NAMES, Chosen, key
from subvert.data.spans import span_items
from subvert.data.table import ROWS_LOOKED_AT, Table
from subvert.data.values import mostly
from subvert.errors import InputError

_PRODIGY_ANSWERS = {"accept", "reject", "ignore"}
_LABEL_NAMES = frozenset(map(key, ("label", *OTHER_NAMES["label"].split())))
_PRODIGY_LABELS = _LABEL_NAMES | {"accept", "spans", "entities", "ents"}


def with_plain_columns(table: Table, source: str, chosen: Chosen) -> tuple[Table, Chosen]:
    """Flatten an annotation tool's export. Any other table comes back as it is.

    Also returns the user's choice of columns, in the names of the flat table.
    """
    if table.roles or not table.is_named:
        return table, chosen
    places = {key(name): index for index, name in enumerate(table.header)}
    annotations = places.get("annotations", places.get("completions"))
    if "data" in places and annotations is not None:
        columns = places["data"], annotations
        if isinstance(next(table.rows(columns), [None])[0], Mapping):
            return _label_studio(table, source, chosen, columns)
    if "answer" in places:
        table = _prodigy(table, source, chosen, places)
    if "cats" in places and places.keys().isdisjoint(_LABEL_NAMES):
        table = _spacy_categories(table, places["cats"])
    renamed = {old for old, index in places.items() if table.header[index] == "label"}
    return table, {role: "label" if key(old) in renamed else old for role, old in chosen.items()}


def unconfirmed_caveats(rows: frozenset[int], source: object) -> list[str]:
    if not rows:
        return []
    return [
        f"Rows of {source} that are left out as skipped, rejected or not annotated: {len(rows):,}."
    ]


def _leaving_out(table: Table, rows: frozenset[int], source: str) -> Table:
    caveats = [*table.caveats, *unconfirmed_caveats(rows, source)]
    return replace(table, unconfirmed=rows, caveats=caveats)


def _renamed(table: Table, names: Mapping[int, str]) -> Table:
    header = [names.get(index, name) for index, name in enumerate(table.header)]
    return replace(table, header=header)


def _prodigy(table: Table, source: str, chosen: Chosen, places: Mapping[str, int]) -> Table:
    """Keep the accepted rows. A rejection says only that the row's label is not the right one."""
    wanted = {key(chosen[role]) for role in ("label", "tags") if role in chosen}
    if not (wanted or places.keys() & _PRODIGY_LABELS):
        return table

    def answers() -> Iterator[str]:
        for (cell,) in table.rows([places["answer"]]):
            yield "" if is_null(cell) else str(cell).strip().casefold()

    first_answers = list(islice(filter(None, answers()), ROWS_LOOKED_AT))
    if not mostly(_PRODIGY_ANSWERS.__contains__, first_answers):
        return table  # they may be the answers to questions
    kept = {"accept"}
    if wanted & {"answer", str(places["answer"] + 1)}:
        kept.add("reject")  # the user takes the two answers for the two classes
    if "accept" in places:  # in a task with several options, it lists those that were picked
        names = {places["label"]: "suggested label"} if "label" in places else {}
        table = _renamed(table, {**names, places["accept"]: "label"})
    left_out = frozenset(row for row, answer in enumerate(answers()) if answer not in kept)
    return _leaving_out(table, left_out, source)


def _spacy_categories(table: Table, column: int) -> Table:
    """Read `{"spam": 1.0, "ham": 0.0}` as the list of the categories that hold."""
    first = next((cell for (cell,) in table.rows([column]) if not is_null(cell)), None)
    if not (isinstance(first, Mapping) and first):
        return table

    def held(cell: Any) -> Any:
        if not isinstance(cell, Mapping):
            return cell
        return [
            name for name, score in cell.items() if isinstance(score, int | float) and score > 0.5
        ]

    def rows(columns: Sequence[int]) -> Iterator[list[Any]]:
        for row in table.rows(columns):
            yield [
                held(cell) if i == column else cell for i, cell in zip(columns, row, strict=True)
            ]

    return replace(_renamed(table, {column: "label"}), rows=rows, top=None)


def _label_studio(
    table: Table, source: str, chosen: Chosen, columns: Sequence[int]
) -> tuple[Table, Chosen]:
    """Make a column of each field of a task's `data`, and of each question that was answered."""

    def tasks() -> Iterator[tuple[Mapping[str, Any], dict[str, Any] | None]]:
        for row, (data, annotations) in enumerate(table.rows(columns)):
            try:
                yield {**(data or {})}, _answers_of(annotations)
            except (TypeError, AttributeError, KeyError, IndexError):
                raise InputError(
                    f"Row {row} of {source} (counted from 0) is not a task as Label Studio "
                    "exports it, with `data` and a list of `annotations`."
                ) from None

    fields: dict[str, bool] = {}  # whether each holds text
    questions: dict[str, None] = {}
    skipped = set()
    for row, (data, answers) in enumerate(tasks()):
        for name, value in data.items():
            fields[name] = fields.get(name, False) or isinstance(value, str)
        questions |= dict.fromkeys(answers or ())
        if answers is None:
            skipped.add(row)
    if questions:  # then a label that was imported with a task is only a suggestion
        taken = _LABEL_NAMES | set(map(key, questions))
        fields = {name: is_text for name, is_text in fields.items() if key(name) not in taken}

    def rows(wanted: Sequence[int]) -> Iterator[list[Any]]:
        for data, answers in tasks():
            cells = [*map(data.get, fields), *map((answers or {}).get, questions)]
            yield [cells[index] for index in wanted]

    # A lone text and a lone question get the usual names, whatever the project calls them.
    names: dict[str, str] = {}
    texts = [name for name, is_text in fields.items() if is_text]
    if len(texts) == 1 and key(texts[0]) not in KNOWN_NAMES:
        names[texts[0]] = "text"
    if len(questions) == 1 and "spans" not in questions:
        names[next(iter(questions))] = "label"
    header = [names.get(name, name) for name in (*fields, *questions)]
    nested = {key(table.header[column]) for column in columns}
    chosen = {role: names.get(old, old) for role, old in chosen.items() if key(old) not in nested}
    flat = Table(header, rows, is_limited=table.is_limited, caveats=table.caveats)
    return _leaving_out(flat, frozenset(skipped if questions else ()), source), chosen


def _answers_of(annotations: Any) -> dict[str, Any] | None:
    """Read the annotation that is marked as the truth, or else the last. None if there is none."""
    done = [
        each for each in reversed(span_items(annotations) or ()) if not each.get("was_cancelled")
    ]
    if not done:
        return None
    answers: dict[str, Any] = {}
    for result in max(done, key=lambda each: bool(each.get("ground_truth")))["result"] or ():
        value = result.get("value") or {}
        paths = value.get("taxonomy") or ()  # each leads from a broad class to a narrow one
        picked = value.get("choices") or [path[-1] for path in paths]
        if "start" in value and (value["start"] is not None or value.get("labels")):
            if types := value.get("labels") or [path[-1] for path in paths]:
                answers.setdefault("spans", []).append({**value, "labels": types})
        elif picked:
            answers[result.get("from_name") or "choices"] = picked if len(picked) > 1 else picked[0]
        elif value.get("rating") is not None:
            answers[result.get("from_name") or "rating"] = value["rating"]
    return answers
