"""Rows in memory, as a table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from subvert.data.formats.arrow import from_dataset
from subvert.data.table import Table
from subvert.errors import InputError, first_line, unknown_name


def table_of(data: Any, split: str) -> Table:
    """Wrap a DataFrame, a `datasets.Dataset`, or a list of texts, of (text, label) or of dicts."""
    import pandas as pd

    if isinstance(data, Mapping) and hasattr(data, "with_format"):  # a data set's splits
        if split not in data:
            raise unknown_name("split", split, map(str, data))
        data = data[split]
    if hasattr(data, "features") and hasattr(data, "with_format"):
        return from_dataset(data)
    if not isinstance(data, pd.DataFrame | Mapping):
        data = list(data)
    try:
        frame = pd.DataFrame(data, dtype=object)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"The data is not a list of rows: {first_line(error)}") from error
    header = [str(name) for name in frame.columns]
    is_named = list(frame.columns) != list(range(len(header)))
    if not is_named:
        usual = {1: ["text"], 2: ["text", "label"], 3: ["premise", "hypothesis", "label"]}
        header = usual.get(len(header), header or ["text"])
        is_named = len(header) not in (2, 3)  # or else their order is a guess
    frame = frame.where(frame.notna(), None)

    def rows(columns: Sequence[int]) -> Iterator[list[Any]]:
        for row in frame.itertuples(index=False):
            yield [row[i].tolist() if hasattr(row[i], "tolist") else row[i] for i in columns]

    return Table(header, rows, is_named=is_named, is_limited=False)
