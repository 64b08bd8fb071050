"""Bring what an earlier subvert stored up to date as it is read, so that no reader has to.

When the outcomes gain a column, add the value that stands for it in older files here. A new key of
their metadata needs only a default, in its record.
"""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

_ADDED_COLUMNS = {
    "edited_texts": None,  # they were not counted, and the reports say so
    "partial_passes": 0.0,
    "char_start": None,  # an entity is then known by its tokens alone
    "char_end": None,
    "verified": None,
}


def upgraded_outcomes(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Add the columns that a table of outcomes lacks, with the types that `schema` gives them."""
    for name, value in _ADDED_COLUMNS.items():
        if name not in table.column_names:
            field = schema.field(name)
            table = table.append_column(field, pa.repeat(pa.scalar(value, field.type), len(table)))
    return table


def upgraded_outcome(row: Mapping[str, Any]) -> dict[str, Any]:
    """Do the same for one outcome, such as a line of a journal."""
    return {**_ADDED_COLUMNS, **row}


def upgrade_metadata(metadata: dict[str, Any]) -> None:
    """Update the metadata of a Parquet file of any kind, in place."""
    if metadata["kind"] == "table":
        for row in metadata["sheet"]["rows"]:
            for entry in row:
                # A paper's figure now has a column of its own. It used to stand under ours.
                if isinstance(entry, dict) and (paper := entry.pop("paper", "")):
                    entry["detail"] = f"{entry['detail']} {paper}".strip()
