"""An audit's successes as training rows, in the data's own columns and with its own labels."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from subvert.audit.files import AuditFiles
from subvert.errors import InputError, first_line
from subvert.operations.options import AttackOptions, DataOptions
from subvert.operations.source import Data, Source
from subvert.records import Example
from subvert.storage import disk
from subvert.tasks.catalogue import ROWS, with_text

_WRITERS: dict[str, Callable[[pd.DataFrame, Path], Any]] = {
    ".jsonl": lambda rows, path: rows.to_json(
        path, orient="records", lines=True, force_ascii=False
    ),
    ".parquet": lambda rows, path: rows.to_parquet(path, index=False),
    ".csv": lambda rows, path: rows.to_csv(path, index=False),
}


def training_rows(folder: Path, data: Data | None, with_doubtful: bool) -> pd.DataFrame:
    """The data is read again, since outcomes hold the model's labels and only some of the tags."""
    files = AuditFiles(folder)
    facts, successes = files.about().get("survey"), files.runs()[-1].successes
    if not facts:
        raise InputError(
            f"{folder} holds a workflow's outcomes. Its `retrain` makes training rows."
        )
    if facts["own_predictions"]:
        raise InputError(f"The rows of {folder} have no true labels, only the model's own answers.")
    if data is None and facts["source"] == "the data":
        raise InputError(f"The rows of {folder} were in memory. Give them again, as --data.")
    changed = facts.get("changed_settings", {})
    reading = {key: value for key, value in changed.items() if key in DataOptions.model_fields}
    reading |= {
        f"{_role(role)}_column": name for role, name in facts["columns"].items() if ", " not in name
    }
    try:
        source = Source(facts["source"] if data is None else data, AttackOptions.parse(reading))
        corpus = source.as_named
    except InputError as error:
        raise InputError(f"{first_line(error)}\nName the audit's data with --data.") from error
    if not with_doubtful:
        successes = successes[successes["meaning_kept"].ne(False)]
    by_row, edits_premise = (
        {e.row: e for e in corpus.examples} if corpus else {},
        facts["edit_premise"],
    )
    rows = []
    for row, text, edited in (
        successes[["row", "text", "adversarial_text"]].drop_duplicates().values
    ):
        own = by_row.get(row)
        if own is None or text != (own.context if edits_premise else own.text):
            raise InputError(
                f"Row {row} of the data is not what was attacked. Name that with --data."
            )
        rows.append(with_text(own, edited, edits_premise))
    return _in_own_columns(rows, facts["task"], facts["columns"], source)


def write_rows(rows: pd.DataFrame, out: Path, overwrite: bool) -> None:
    if (write := _WRITERS.get(out.suffix.lower())) is None:
        raise InputError(f"{out.name} must end in {' or '.join(_WRITERS)}.")
    if out.exists() and not overwrite:
        raise InputError(f"{out} is in the way. Choose another --out, or add --overwrite.")
    disk.check_writable(out.parent)
    with disk.atomic_path(out) as partial:
        write(rows, partial)


def _role(role: str) -> str:
    return "tags" if role == "spans" else role


def _in_own_columns(
    rows: list[Example], task: str, names: dict[str, str], source: Source
) -> pd.DataFrame:
    """What the edit left alone is the source's own cell, so a number stays a number."""
    edited = ROWS[task].stored(rows).to_pydict()
    roles = {own: role for role, name in names.items() for own in name.split(", ")}
    cells = source.cells(list(roles))

    def cell(role: str, old: Any, index: int) -> Any:
        if role in ("label", "tags"):
            return old
        new = edited[role][index]
        if role == "spans":
            return (
                [list(span.values()) for span in new] if old and isinstance(old[0], list) else new
            )
        return (
            " ".join(new)
            if role == "tokens" and old == " ".join(str(old).split()) and old[:1] != "["
            else new
        )

    columns = {
        name: [cell(role, cells[row.row][place], index) for index, row in enumerate(rows)]
        for place, (name, role) in enumerate(roles.items())
    }
    return pd.DataFrame(columns)
