"""Parquet artifacts: written atomically, and stamped with their kind and format version."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from subvert.errors import InputError, first_line
from subvert.records import Cost, Edit, Outcome, Status, Target, Verified
from subvert.storage.disk import atomic_path
from subvert.storage.plain import plain
from subvert.storage.upgrades import upgrade_metadata, upgraded_outcome, upgraded_outcomes
from subvert.text import apply_edits

FORMAT_VERSION = 1
_METADATA_KEY = b"subvert"
_GROUP_CHARACTERS = 2**23  # of the texts in one row group, which is written and read at once

_EDIT = pa.struct([("start", pa.int64()), ("end", pa.int64()), ("replacement", pa.string())])
OUTCOME_SCHEMA = pa.schema(
    [
        ("row", pa.int64()),
        ("attack", pa.string()),
        ("status", pa.string()),
        ("reason", pa.string()),
        ("text", pa.string()),
        ("adversarial_text", pa.string()),
        ("context", pa.string()),
        ("token_start", pa.int64()),
        ("token_end", pa.int64()),
        ("label", pa.string()),
        ("prediction", pa.string()),
        ("adversarial_prediction", pa.string()),
        ("edit_distance", pa.int64()),
        ("queries", pa.int64()),
        ("forward_passes", pa.int64()),
        ("backward_passes", pa.int64()),
        ("proxy_passes", pa.int64()),
        ("edits", pa.list_(_EDIT)),
        ("edit_kinds", pa.list_(pa.string())),
        ("makes_real_word", pa.bool_()),
        ("truncated", pa.bool_()),
        ("window_shifted", pa.bool_()),
        ("diagnostics", pa.map_(pa.string(), pa.float64())),
        ("edited_texts", pa.int64()),
        ("partial_passes", pa.float64()),
        ("char_start", pa.int64()),
        ("char_end", pa.int64()),
        ("verified", pa.string()),
    ]
)
OUTCOME_KEY = ["attack", "row", "token_start"]


class Unreadable(InputError):
    """A stored file that is missing, or was cut short."""


def stamp_of(kind: str, metadata: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Give what a file of this kind stores: its version, and the metadata as built-in values."""
    stamp = {"kind": kind, "format_version": FORMAT_VERSION}
    # The stamp's keys come first in the file, and the metadata cannot override their values.
    return stamp | plain(metadata or {}) | stamp


def write_table(
    path: Path, table: pa.Table, kind: str, metadata: Mapping[str, Any] | None = None
) -> None:
    write_tables(path, [table], kind, metadata)


def write_tables(
    path: Path, tables: Iterable[pa.Table], kind: str, metadata: Mapping[str, Any] | None = None
) -> None:
    """Write one file from one or more parts, with only one of them in memory at a time."""
    parts = iter(tables)
    first = next(parts)
    schema = first.schema.with_metadata({_METADATA_KEY: json.dumps(stamp_of(kind, metadata))})
    with (
        atomic_path(path) as partial,
        pq.ParquetWriter(partial, schema, compression="zstd") as file,
    ):
        file.write_table(first)
        for part in parts:
            file.write_table(part.cast(schema))


def row_groups(texts: Sequence[str]) -> Iterator[slice]:
    """Cut rows into one or more runs, in each of which the texts are together not too long."""
    start = characters = 0
    for row, text in enumerate(texts):
        if characters > _GROUP_CHARACTERS:
            yield slice(start, row)
            start, characters = row, 0
        characters += len(text)
    yield slice(start, len(texts))


def read_stamp(schema: pa.Schema) -> dict[str, Any]:
    """Read the metadata that `write_table` stored. It is empty for another program's file."""
    return json.loads((schema.metadata or {}).get(_METADATA_KEY, b"{}"))


def read_metadata(path: Path, kind: str) -> dict[str, Any]:
    with _reading(path):
        stamp = read_stamp(pq.read_schema(path))
    if stamp.get("kind") != kind:
        raise InputError(f"{path} is not a subvert file of {kind}.")
    check_version(path, stamp["format_version"])
    upgrade_metadata(stamp)
    return stamp


def check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this subvert reads up to "
            f"{FORMAT_VERSION}. Upgrade subvert."
        )


def read_table(path: Path, kind: str) -> pa.Table:
    return pa.concat_tables(read_parts(path, kind))


def read_parts(path: Path, kind: str) -> Iterator[pa.Table]:
    """Read a file one row group at a time. There is always at least one part."""
    read_metadata(path, kind)
    with _reading(path), pq.ParquetFile(path) as file:
        for group in [[number] for number in range(file.num_row_groups)] or [[]]:
            part = file.read_row_groups(group)
            yield upgraded_outcomes(part, OUTCOME_SCHEMA) if kind == "outcomes" else part


def read_successes(outcomes: Path) -> pa.Table:
    return pa.concat_tables(successes_in_parts(outcomes))


def successes_in_parts(outcomes: Path) -> Iterator[pa.Table]:
    """Read the successes one row group at a time. If there is none, yield one empty table."""
    is_success, has_any = pc.field("status") == Status.SUCCESS.value, False
    for part in read_parts(outcomes, "outcomes"):
        if len(successes := part.filter(is_success)):
            has_any = True
            yield successes
    if not has_any:
        yield successes


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        message = f"Cannot read {path}: {first_line(error)}"
        if path.exists():
            message += "\nIf it is damaged, delete it and run its command again."
        raise Unreadable(message) from error


def write_outcomes(
    path: Path, outcomes: Iterable[Outcome], metadata: Mapping[str, Any] | None = None
) -> None:
    write_tables(path, outcome_parts(outcomes), "outcomes", metadata)


def outcome_table(outcomes: Iterable[Outcome]) -> pa.Table:
    return pa.concat_tables(outcome_parts(outcomes))


def outcome_parts(outcomes: Iterable[Outcome]) -> Iterator[pa.Table]:
    """Sort the outcomes by `OUTCOME_KEY`, and make a table of each row group."""
    ordered = sorted(outcomes, key=lambda o: (o.attack, o.target.row, o.target.token_start or 0))
    for group in row_groups([outcome.target.text for outcome in ordered]):
        yield pa.Table.from_pylist(list(map(outcome_row, ordered[group])), OUTCOME_SCHEMA)


def sort_outcomes(table: pa.Table) -> pa.Table:
    return table.sort_by([(column, "ascending") for column in OUTCOME_KEY])


def outcome_row(outcome: Outcome) -> dict[str, Any]:
    parts = (outcome, outcome.target, outcome.cost)
    values = {field.name: getattr(part, field.name) for part in parts for field in fields(part)}
    values["edits"] = [edit._asdict() for edit in outcome.edits]
    values["proxy_passes"] = math.ceil(outcome.cost.proxy_passes)
    values["adversarial_text"] = adversarial_text_of(values)
    return {column: values[column] for column in OUTCOME_SCHEMA.names}


def edits_of(row: Mapping[Any, Any]) -> tuple[Edit, ...]:
    return tuple(Edit(**edit) for edit in row["edits"])


def adversarial_text_of(row: Mapping[Any, Any]) -> str | None:
    """Apply a stored outcome's edits. Give None unless it is a success, with its text."""
    has_text = row["status"] == Status.SUCCESS and row["text"] is not None
    return apply_edits(row["text"], edits_of(row)) if has_text else None


def outcome_of(row: Mapping[str, Any], target: Target) -> Outcome:
    """Rebuild an outcome from the row that `outcome_row` made of it."""
    row = upgraded_outcome(row)
    values = {field.name: row[field.name] for field in fields(Outcome) if field.name in row}
    values |= {
        "status": Status(row["status"]),
        "verified": Verified(row["verified"]) if row["verified"] else None,
        "edits": edits_of(row),
        "edit_kinds": tuple(row["edit_kinds"]),
        "cost": Cost(*(row[field.name] for field in fields(Cost))),
    }
    return Outcome(target, **values)
