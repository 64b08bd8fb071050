"""Parquet artifacts: written atomically, and stamped with their kind and format version."""

import json
import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from subvert.errors import InputError, first_line
from subvert.records import Cost, Edit, Outcome, Status, Target

FORMAT_VERSION = 1
_METADATA_KEY = b"subvert"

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
    ]
)
OUTCOME_KEY = ["attack", "row", "token_start"]


class Unreadable(InputError):
    """A stored file that is missing, or was cut short."""


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A path to write to, which replaces `path` only once the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        yield partial
        put_in_place(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def put_in_place(finished: Path, path: Path) -> None:
    """The bytes reach the disk before the name does, in case the machine goes down."""
    with finished.open("r+b") as file:
        os.fsync(file.fileno())
    finished.replace(path)


@contextmanager
def sole_writer(folder: Path, wait: bool = False) -> Iterator[None]:
    """A second process waits, or is refused. The system frees the lock of one that is killed."""
    lock = FileLock(folder / ".lock", blocking=wait)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or stop it.") from None
    try:
        for litter in folder.glob(".*.partial"):  # of a write that was killed
            litter.unlink()
        yield
    finally:
        lock.release()


def check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {first_line(error)}") from error


def stamp_of(kind: str, metadata: Mapping[str, Any] | None = None) -> dict[str, Any]:
    return {**(metadata or {}), "kind": kind, "format_version": FORMAT_VERSION}


def write_table(
    path: Path, table: pa.Table, kind: str, metadata: Mapping[str, Any] | None = None
) -> None:
    stamp = stamp_of(kind, metadata)
    with atomic_path(path) as partial:
        stamped = table.replace_schema_metadata({_METADATA_KEY: json.dumps(stamp)})
        pq.write_table(stamped, partial, compression="zstd")


def read_stamp(schema: pa.Schema) -> dict[str, Any]:
    """What `write_table` stored beside the columns; empty for anyone else's file."""
    return json.loads((schema.metadata or {}).get(_METADATA_KEY, b"{}"))


def read_metadata(path: Path, kind: str) -> dict[str, Any]:
    with _reading(path):
        stamp = read_stamp(pq.read_schema(path))
    if stamp.get("kind") != kind:
        raise InputError(f"{path} is not a subvert file of {kind}.")
    check_version(path, stamp["format_version"])
    return stamp


def check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this subvert reads up to "
            f"{FORMAT_VERSION}. Upgrade subvert."
        )


def read_table(path: Path, kind: str, columns: list[str] | None = None) -> pa.Table:
    read_metadata(path, kind)
    with _reading(path), pq.ParquetFile(path) as file:
        return file.read(columns)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        remedy = "\nIf it is damaged, delete it and run its command again." * path.exists()
        raise Unreadable(f"Cannot read {path}: {first_line(error)}{remedy}") from error


def check_same_request(
    folder: Path, earlier: Mapping[str, Any], request: Mapping[str, Any], remedy: str
) -> None:
    """Refuse to mix two runs. A request is flat, so that each difference has a name."""
    if changed := [key for key in request if earlier.get(key) != request[key]]:
        shown = [f"{k} ({earlier.get(k)!s:.40} there, {request[k]!s:.40} here)" for k in changed]
        raise InputError(f"{folder} holds a run that differs in {', '.join(shown[:3])}. {remedy}")


def outcome_table(outcomes: Iterable[Outcome]) -> pa.Table:
    rows = [outcome_row(outcome) for outcome in outcomes]
    return sort_outcomes(pa.Table.from_pylist(rows, schema=OUTCOME_SCHEMA))


def sort_outcomes(table: pa.Table) -> pa.Table:
    return table.sort_by([(column, "ascending") for column in OUTCOME_KEY])


def outcome_row(outcome: Outcome) -> dict[str, Any]:
    parts = (outcome, outcome.target, outcome.cost)
    values = {field.name: getattr(part, field.name) for part in parts for field in fields(part)}
    values["edits"] = [edit._asdict() for edit in outcome.edits]
    return {column: values[column] for column in OUTCOME_SCHEMA.names}


def outcome_of(row: Mapping[str, Any], target: Target) -> Outcome:
    """The reverse of `outcome_row`."""
    values = {field.name: row[field.name] for field in fields(Outcome) if field.name in row}
    values |= {
        "status": Status(row["status"]),
        "edits": tuple(Edit(**edit) for edit in row["edits"]),
        "edit_kinds": tuple(row["edit_kinds"]),
        "cost": Cost(*(row[field.name] for field in fields(Cost))),
    }
    return Outcome(target, **values)


def write_json(path: Path, values: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(values, indent=2, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")
