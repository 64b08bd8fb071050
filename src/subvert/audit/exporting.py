"""Turn an audit's successes into training rows, in the data's own columns and with its labels."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from subvert.audit.files import AuditFiles, no_result
from subvert.audit.folder import AuditFolder
from subvert.audit.metadata import Survey
from subvert.data.corpus import Corpus
from subvert.data.formats.annotation_tools import with_plain_columns
from subvert.data.spans import span_items
from subvert.data.table import Table
from subvert.errors import InputError, first_line
from subvert.identity.files import files_in
from subvert.noisy_text.tricks import FILE_NAME
from subvert.operations.disguising import Disguise, Kinds, as_list, open_disguises
from subvert.operations.options import DataOptions
from subvert.operations.source import IN_MEMORY, Data, Source
from subvert.operations.terminal import Terminal
from subvert.records import Example
from subvert.reporting import rates
from subvert.storage.frames import with_whole_texts
from subvert.storage.output_folder import check_not_inputs
from subvert.tasks.catalogue import ROWS, targets_of, with_text
from subvert.tasks.reading import corpus_of
from subvert.tasks.tagging.raw_text import has_whole_tokens


def export_rows(
    folder: Path, out: Path | None, data: Data | None, kinds: Kinds, with_doubtful: bool
) -> pd.DataFrame:
    """Make the rows that are to be written to `out`, from an audit or a folder of tricks."""
    files, tricks = AuditFiles(folder), folder / FILE_NAME
    if tricks.is_file() and not files.outcomes.exists():
        disguises = open_disguises([folder, *as_list(kinds)])
        saved = json.loads(tricks.read_bytes())
        survey = Survey(source=saved["data"], columns=saved["columns"])
        survey = survey.changed(changed_settings=saved["settings"])
    else:
        disguises, survey = open_disguises(kinds), files.metadata().survey
    if out is not None:
        _check_target(AuditFolder(folder), [data, survey.source], out)
    if survey.is_empty and (data is None or not disguises):
        raise InputError(
            f"{folder} holds a workflow's outcomes. Its `retrain` makes training rows."
        )
    if data is None and survey.source == IN_MEMORY:
        raise InputError(f"The rows of {folder} were in memory. Give them again, as --data.")
    if disguises:
        return _disguised_rows(survey, data, disguises)
    return _training_rows(files, survey, data, with_doubtful)


def _check_target(audit: AuditFolder, sources: Sequence[object], out: Path) -> None:
    """Refuse to export onto a file of the audit, or of the data that it was made from."""
    paths = [Path(source).expanduser() for source in sources if isinstance(source, str | PathLike)]
    inside = [file for path in paths if path.is_dir() for file in files_in(path)]
    check_not_inputs([out], [*audit.outputs(), audit.journal.path, *paths, *inside])


def _training_rows(
    files: AuditFiles, survey: Survey, data: Data | None, with_doubtful: bool
) -> pd.DataFrame:
    """Read the audit's data again, and put each adversarial text in place of its original.

    The outcomes alone would not do: they hold the model's labels, and only some of a row's tags.
    """
    if survey.own_predictions:
        raise InputError(
            f"The rows of {files.folder} have no true labels, only the model's own answers."
        )
    run = files.overall()
    if not rates.has_result(run.outcomes):
        raise no_result(files.folder)
    successes = _chosen_successes(run.successes, with_doubtful)
    try:
        with _read_again(survey, data, needs_labels=False) as (corpus, table):
            edited = _edited_rows(corpus, successes, survey.edit_premise)
            return _in_source_columns(edited, corpus, table, survey.columns)
    except InputError as error:
        raise InputError(f"{first_line(error)}\nName the audit's data with --data.") from error


def _disguised_rows(
    survey: Survey, data: Data | None, disguises: Sequence[Disguise]
) -> pd.DataFrame:
    """Copy each labelled row under each disguise.

    Harmless rows are copied too, or a model would learn the disguise itself as a label.
    """
    split = None if data is None else "train"  # rows that are given are not those that were judged
    with _read_again(survey, data, needs_labels=True, split=split) as (corpus, table):
        if ROWS[corpus.task].head.per_token:
            raise InputError(f"{corpus.source} holds tags. Disguises are for classifiers.")
        labelled = corpus.labelled()
        targets = targets_of(labelled, survey.edit_premise)
        rows = [
            with_text(row, text, survey.edit_premise)
            for row, target in zip(labelled.examples, targets, strict=True)
            for each in disguises
            if (text := each.apply(target.text, 0)) != target.text
        ]
        return _in_source_columns(rows, corpus, table, survey.columns)


@contextmanager
def _read_again(
    survey: Survey, data: Data | None, needs_labels: bool, split: str | None = None
) -> Iterator[tuple[Corpus, Table]]:
    """Read the rows as the audit did, from its own source unless `data` is given."""
    stored = {k: v for k, v in survey.changed_settings.items() if k in DataOptions.model_fields}
    options = DataOptions.parse(stored | {"split": split or stored.get("split")})
    source = Source(survey.source if data is None else data, options, early=False)
    with source.table() as nested:
        table, _ = with_plain_columns(nested, source.name, options.layout.columns)
        layout = options.layout.changed(columns=_columns_read(survey.columns, table))
        yield corpus_of(table, source.name, layout, needs_labels=needs_labels), table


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
    texts = with_whole_texts(successes)[["row", "text", "adversarial_text"]].drop_duplicates()
    for row, text, adversarial_text in texts.values:
        original = by_row.get(row)
        if original is None or text != (original.context if edits_premise else original.text):
            raise InputError(f"Row {row} of {corpus.source} is not what was attacked.")
        new = with_text(original, adversarial_text, edits_premise)
        if has_whole_tokens(new, original):
            edited.append(new)
    if left_out := len(texts) - len(edited):
        Terminal().note(
            f"Left out {left_out:,} of the {len(texts):,} texts, since their edits join or delete "
            "tokens, which a row of tokens and tags cannot hold."
        )
    return edited


def _in_source_columns(
    rows: Sequence[Example], corpus: Corpus, table: Table, stored: Mapping[str, str]
) -> pd.DataFrame:
    """Copy each label from the source's own cell, so that a number stays a number."""
    roles = {name: role for role, name in corpus.columns.items()}
    if "label" not in corpus.columns:  # the audit found a column of 0 and 1 for each label
        flags = stored.get("label", "").split(", ")
        roles |= {name: "label" for name in flags if name in table.header}
    wanted, places = {row.row for row in rows}, [table.header.index(name) for name in roles]
    cells = {row: row_cells for row, row_cells in enumerate(table.rows(places)) if row in wanted}
    edited = ROWS[corpus.task].as_table(rows).to_pydict()
    # Names such as "column 2" would not tell a reader of the new file what the columns hold.
    keeps_names = (table.is_named and not table.roles) or len(roles) > len(set(roles.values()))
    columns = {}
    for place, (name, role) in enumerate(roles.items()):
        values = [cells[row.row][place] for row in rows]
        if rows and role not in ("label", "tags"):
            values = list(map(_in_source_form, values, edited[role]))
        columns[name if keeps_names else role] = values
    return pd.DataFrame(columns)


def _in_source_form(old: Any, new: Any) -> Any:
    """Give edited tokens or spans the form that they had in the source."""
    if isinstance(new, str) or not new:
        return new
    if isinstance(new[0], dict):
        are_triples = isinstance((span_items(old) or [None])[0], list | tuple)
        return [list(span.values()) for span in new] if are_triples else new
    line = " ".join(new)
    was_a_line = isinstance(old, str) and not old.lstrip().startswith("[")
    return line if was_a_line and line.split() == new and not line.startswith("[") else new
