"""Check a choice of columns against their values and against the columns that it leaves out."""

import regex

from subvert.data.names import OTHER_PAIRS, Chosen, key
from subvert.data.table import Table
from subvert.data.values import is_prose, is_sentence, mostly
from subvert.errors import InputError, listing
from subvert.records import Task
from subvert.tasks.columns import ColumnChoice, ReadingModel, pair_flags

_OUTCOME_COLUMNS = {"attack", "status", "text", "adversarial_text"}
_PAIR_COLUMNS = {
    key(name)
    for pair in (*OTHER_PAIRS, ("premise", "hypothesis"), ("context", "passage"))
    for name in pair
} - {"text", "sentence"}
_NUMBERING = regex.compile(r"\d|[ab]$")  # what tells `#1 String` from `#2 String`


def doubts_about(
    choice: ColumnChoice, table: Table, source: object, chosen: Chosen, model: ReadingModel | None
) -> list[str]:
    """Return caveats about the choice, and refuse one that would attack labels as texts."""
    _check_distinct(choice, table, source)
    if table.roles:
        return []
    for role in choice.columns.keys() & {"text", "premise", "hypothesis"}:
        if not table.is_named or chosen.get(role, "").isdecimal():
            _check_holds_text(role, choice, table, source)
    if choice.task is not Task.TEXT:
        return []
    if model and len(table.header) == 1:
        return _labels_inside_texts(table, source, model, table.is_named or "text" in chosen)
    if set(table.header) >= _OUTCOME_COLUMNS:
        _check_outcomes(table, source, chosen)
        return []
    return _unread_texts(choice, table, source)


def _check_distinct(choice: ColumnChoice, table: Table, source: object) -> None:
    for index in choice.columns.values():
        if len(roles := [role for role, column in choice.columns.items() if column == index]) > 1:
            raise InputError(
                f"{table.header[index]!r} of {source} cannot be both the {' and the '.join(roles)}."
            )


def _check_holds_text(role: str, choice: ColumnChoice, table: Table, source: object) -> None:
    """Refuse to read words or numbers as the text while another column holds sentences.

    A column that is chosen by its position is easily one off.
    """
    values = table.first_values
    index = choice.columns[role]
    others = [i for i in range(len(values)) if i not in choice.read and mostly(is_prose, values[i])]
    others += _sentences_as_labels(choice, table)
    if role != "text" and all(value.isdecimal() for value in values[index]):
        # A column of numbers may hold ids, so sentences in the other chosen columns count too.
        others += [i for i in choice.read if mostly(is_prose, values[i])]
    if others and values[index] and not any(map(is_prose, values[index])):
        raise InputError(
            f"Column {index + 1} of {source} would be the {role}, and holds "
            f"{listing(values[index][:3])}, while column {others[0] + 1} holds sentences.\n"
            "Columns count from 1: choose with --text-column and --label-column. If these words "
            "are the texts, name their column in a header."
        )


def _sentences_as_labels(choice: ColumnChoice, table: Table) -> list[int]:
    """Return the column of labels in a list, if it seems to hold texts instead."""
    if (index := choice.columns.get("label")) is None:
        return []
    values = table.first_values[index]
    return [index] if mostly(is_sentence, values) and 3 * len(set(values)) > 2 * len(values) else []


def _labels_inside_texts(
    table: Table, source: object, model: ReadingModel, is_confirmed: bool
) -> list[str]:
    """Refuse lines that start or end with a label, unless the user says that they are texts."""
    labels = {label.casefold() for label in model.labels} | set(map(str, range(len(model.labels))))
    rows = [regex.findall(r"[^\s,;:|]+", value.casefold()) for value in table.first_values[0]]
    for end, side in ((0, "start"), (-1, "end")):
        words = {row[end] if len(row) > 1 else None for row in rows}
        if len(words) > 1 and words <= labels:
            doubt = (
                f"The texts of {source} {side} with a label of the model or its number, which the "
                "model then reads too. If those are their labels, set them off with a tab."
            )
            if is_confirmed:
                return [doubt]
            raise InputError(f"{doubt}\nIf they are part of the texts, add --text-column 1.")
    return []


def _check_outcomes(table: Table, source: object, chosen: Chosen) -> None:
    """Refuse an audit's outcomes, unless the user names a column that holds a whole input."""
    filled = {name for name, values in zip(table.header, table.first_values, strict=True) if values}
    if "text" not in chosen or filled & {"token_start", "context"}:
        raise InputError(
            f"{source} holds an audit's outcomes, which are not rows of data. To make training "
            "rows of its successes, run `subvert export` on its folder."
        )


def _unread_texts(choice: ColumnChoice, table: Table, source: object) -> list[str]:
    text, keys = choice.columns["text"], list(map(key, table.header))
    others = [
        index
        for index, name in enumerate(keys)
        if index not in choice.read
        and (values := table.first_values[index])
        and (
            mostly(is_sentence, values)
            or name in _PAIR_COLUMNS
            or (table.is_named and _NUMBERING.sub("", name) == _NUMBERING.sub("", keys[text]))
        )
    ]
    if not table.is_named:  # then two texts may have been taken for a text and its label
        others += _sentences_as_labels(choice, table)
    if not others:
        return []
    return [
        f"Of {source}, the model reads {table.header[text]!r} alone, though "
        f"{listing(table.header[index] for index in others)} may hold text too. If it expects "
        f"pairs, give {pair_flags(table, *sorted((text, others[0])))} and no --text-column."
    ]
