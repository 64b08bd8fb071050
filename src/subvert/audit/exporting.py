"""Turn an audit's successes into training rows, in the data's own columns and with its labels."""

import csv
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from subvert.audit.files import AuditFiles
from subvert.data.annotation_tools import with_plain_columns
from subvert.data.corpus import Corpus
from subvert.data.formulas import ESCAPED_COLUMN, escaped, is_formula
from subvert.data.spans import span_items
from subvert.data.table import Table
from subvert.errors import InputError, first_line
from subvert.noisy_text.tricks import FILE_NAME
from subvert.operations.disguising import Kinds, as_list, open_disguises
from subvert.operations.options import DataOptions
from subvert.operations.source import IN_MEMORY, Data, Source
from subvert.operations.terminal import Terminal
from subvert.records import Example
from subvert.storage import disk
from subvert.storage.output_folder import check_not_inputs
from subvert.tasks.catalogue import ROWS, with_text
from subvert.tasks.reading import corpus_of


def training_rows(folder: Path, data: Data | None, with_doubtful: bool) -> pd.DataFrame:
    """Read the audit's data again, and put each adversarial text in place of its original.

    The outcomes alone would not do: they hold the model's labels, and only some of a row's tags.
    """
    files = AuditFiles(folder)
    survey = files.metadata().survey
    if survey.is_empty:
        raise InputError(
            f"{folder} holds a workflow's outcomes. Its `retrain` makes training rows."
        )
    if survey.own_predictions:
        raise InputError(f"The rows of {folder} have no true labels, only the model's own answers.")
    if data is None and survey.source == IN_MEMORY:
        raise InputError(f"The rows of {folder} were in memory. Give them again, as --data.")
    successes = _chosen_successes(files.runs()[-1].successes, with_doubtful)
    changed = survey.changed_settings
    options = DataOptions.parse({k: v for k, v in changed.items() if k in DataOptions.model_fields})
    try:
        source = Source(survey.source if data is None else data, options, early=False)
        with source.table() as nested:
            table, _ = with_plain_columns(nested, source.name, options.layout.columns)
            layout = options.layout.changed(columns=_columns_read(survey.columns, table))
            corpus = corpus_of(table, source.name, layout, needs_labels=False)
            edited = _edited_rows(corpus, successes, survey.edit_premise)
            return _in_own_columns(edited, corpus, table, survey.columns)
    except InputError as error:
        raise InputError(f"{first_line(error)}\nName the audit's data with --data.") from error


def holds_only_tricks(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file() and not AuditFiles(folder).outcomes.exists()


def disguised_rows(folder: Path, data: Data | None, kinds: Kinds, out: Path | None) -> pd.DataFrame:
    """Copy each labelled row under each disguise, and under the folder's own tricks.

    Harmless rows are copied too, or a model would learn the disguise itself as a label.
    """
    if holds_only_tricks(folder):
        disguises = open_disguises([folder, *as_list(kinds)])
        saved = json.loads((folder / FILE_NAME).read_bytes())
        name, columns, changed = saved["data"], saved["columns"], saved["settings"]
    else:
        disguises, survey = open_disguises(kinds), AuditFiles(folder).metadata().survey
        name, columns, changed = survey.source, survey.columns, survey.changed_settings
    if data is None and name == IN_MEMORY:
        raise InputError(f"The rows of {folder} were in memory. Give rows to disguise as --data.")
    check_not_inputs([out] if out else [], [name, data])
    options = DataOptions.parse({k: v for k, v in changed.items() if k in DataOptions.model_fields})
    source = (
        Source(name, options, early=False)
        if data is None
        else Source(data, options.changed(split=None), "train", early=False)
    )
    with source.table() as table:
        layout = options.layout.changed(columns=_columns_read(columns, table))
        corpus = corpus_of(table, source.name, layout, needs_labels=True)
        if ROWS[corpus.task].head.per_token:
            raise InputError(f"{source.name} holds tags. Disguises are for classifiers.")
        rows = [
            with_text(row, text)
            for row in corpus.labelled().examples
            for each in disguises
            if (text := each.apply(row.text, 0)) != row.text
        ]
        return _in_own_columns(rows, corpus, table, columns)


def _chosen_successes(successes: pd.DataFrame, with_doubtful: bool) -> pd.DataFrame:
    """Leave out those that fail the meaning check, unless they are wanted, and say so."""
    note, doubtful = Terminal().note, successes["meaning_kept"].eq(False)
    if len(successes) and successes["meaning_kept"].isna().all():
        note(
            "The meaning of these texts was not checked, so some may no longer fit their labels. "
            "`subvert measure DIR --metric meaning` checks it."
        )
    if with_doubtful or not doubtful.any():
        return successes
    note(
        f"Left out {doubtful.sum():,} of the {len(successes):,} successes, since they fail the "
        "meaning check. To keep them, add --with-doubtful."
    )
    return successes[~doubtful]


def _columns_read(stored: Mapping[str, str], table: Table) -> dict[str, str]:
    """Name the columns that the audit read. A format such as CoNLL may settle some by itself."""
    roles = {"tags" if role == "spans" else role: name for role, name in stored.items()}
    return {role: name for role, name in roles.items() if name in table.header}


def _edited_rows(corpus: Corpus, successes: pd.DataFrame, edits_premise: bool) -> list[Example]:
    by_row, edited = {example.row: example for example in corpus.examples}, []
    texts = successes[["row", "text", "adversarial_text"]].drop_duplicates()
    for row, text, adversarial_text in texts.values:
        own = by_row.get(row)
        if own is None or text != (own.context if edits_premise else own.text):
            raise InputError(f"Row {row} of {corpus.source} is not what was attacked.")
        new = with_text(own, adversarial_text, edits_premise)
        if own.is_raw or not own.tokens or _has_whole_tokens(new, own):
            edited.append(new)
    if left_out := len(texts) - len(edited):
        Terminal().note(
            f"Left out {left_out:,} of the {len(texts):,} texts, since their edits join or delete "
            "tokens, which a row of tokens and tags cannot hold."
        )
    return edited


def _has_whole_tokens(edited: Example, original: Example) -> bool:
    pairs = zip(edited.tokens, original.tokens, strict=True)
    is_emptied = any(old.strip() and not new.strip() for new, old in pairs)
    return " ".join(edited.tokens) == edited.text and not is_emptied


def _in_own_columns(
    rows: Sequence[Example], corpus: Corpus, table: Table, stored: Mapping[str, str]
) -> pd.DataFrame:
    """Copy each label from the source's own cell, so that a number stays a number."""
    roles = {name: role for role, name in corpus.columns.items()}
    if "label" not in corpus.columns:  # the audit found a column of 0 and 1 for each label
        flags = stored.get("label", "").split(", ")
        roles |= {name: "label" for name in flags if name in table.header}
    wanted, places = {row.row for row in rows}, [table.header.index(name) for name in roles]
    cells = {row: own for row, own in enumerate(table.rows(places)) if row in wanted}
    edited = ROWS[corpus.task].stored(rows).to_pydict()
    # Names such as "column 2" would not tell a reader of the new file what the columns hold.
    keeps_names = (table.is_named and not table.roles) or len(roles) > len(set(roles.values()))
    columns = {}
    for place, (name, role) in enumerate(roles.items()):
        values = [cells[row.row][place] for row in rows]
        if rows and role not in ("label", "tags"):
            values = [_like(old, new) for old, new in zip(values, edited[role], strict=True)]
        columns[name if keeps_names else role] = values
    return pd.DataFrame(columns)


def _like(old: Any, new: Any) -> Any:
    """Give edited tokens or spans the form that they had in the source."""
    if isinstance(new, str) or not new:
        return new
    if isinstance(new[0], dict):
        are_triples = isinstance((span_items(old) or [None])[0], list | tuple)
        return [list(span.values()) for span in new] if are_triples else new
    line = " ".join(new)
    was_a_line = isinstance(old, str) and not old.lstrip().startswith("[")
    return line if was_a_line and line.split() == new and not line.startswith("[") else new


def write_rows(rows: pd.DataFrame, out: Path, overwrite: bool) -> None:
    if (write := _WRITERS.get(out.suffix.lower())) is None:
        raise InputError(f"{out.name} must end in {' or '.join(_WRITERS)}.")
    if out.exists() and not overwrite:
        raise InputError(f"{out} is in the way. Choose another --out, or add --overwrite.")
    disk.check_writable(out.parent)
    with disk.atomic_path(out) as partial:
        write(rows, partial)


def _write_json_lines(rows: pd.DataFrame, path: Path) -> None:
    rows.to_json(path, orient="records", lines=True, force_ascii=False)


def _write_parquet(rows: pd.DataFrame, path: Path) -> None:
    pd.DataFrame({name: _of_one_type(rows[name]) for name in rows}).to_parquet(path, index=False)


def _of_one_type(column: pd.Series) -> pd.Series:
    """Give a column one type. Parquet holds neither `[0, 4, "PER"]` nor mixed labels."""
    column = column.map(_with_named_spans)
    try:
        pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return column.map(lambda cell: str(_as_csv_cell(cell)), na_action="ignore")
    return column


def _with_named_spans(cell: Any) -> Any:
    if isinstance(cell, list) and cell and isinstance(cell[0], list):
        return [dict(zip(("start", "end", "label"), span, strict=True)) for span in cell]
    return cell


def _write_csv(rows: pd.DataFrame, path: Path) -> None:
    header = escaped(list(rows.columns))
    lines = [list(map(_as_csv_cell, row)) for row in rows.itertuples(index=False)]
    formulas = [any(map(is_formula, line)) for line in lines]
    if any(formulas):
        header.append(ESCAPED_COLUMN)
        lines = [
            [*escaped(line), 1] if has_formula else [*line, 0]
            for line, has_formula in zip(lines, formulas, strict=True)
        ]
        Terminal().note(
            f"In {sum(formulas):,} rows, an apostrophe stops a spreadsheet from running the text "
            f"as a formula. The column {ESCAPED_COLUMN} marks them, and subvert reads them back "
            "as they were. For another program, export .jsonl or .parquet, which need no escapes."
        )
    # Every text is quoted, or a spreadsheet that splits at semicolons could find a formula in it.
    pd.DataFrame(lines, columns=header).to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC)


def _as_csv_cell(cell: Any) -> Any:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | tuple | dict) else cell


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".csv": _write_csv,
}
