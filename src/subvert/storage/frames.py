"""Read stored tables into pandas, in memory that does not grow with a document's entities.

Each entity has a row with its document's whole text, and a success has an edited copy too. So the
rows of a frame share one string for each text, and `adversarial_text` is left out. It follows from
`text` and `edits`, and `with_whole_texts` adds it to the rows that need it.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from subvert.storage import store

_SHARED, _DERIVED = ("text", "context", "noisy_text"), "adversarial_text"


def read_frame(path: Path, kind: str) -> pd.DataFrame:
    return frame_of(store.read_parts(path, kind))


def frame_of(parts: Iterable[pa.Table]) -> pd.DataFrame:
    """Join the parts of one table, with only one part's texts in memory at a time."""
    distinct: dict[str, str] = {}
    texts: dict[str, list[str]] = {}
    rest = []
    for part in parts:
        names = [name for name in part.column_names if name != _DERIVED]
        for name in filter(_SHARED.__contains__, names):
            shared = (distinct.setdefault(text, text) for text in part[name].to_pylist())
            texts.setdefault(name, []).extend(shared)
        rest.append(part.select([name for name in names if name not in _SHARED]))
    columns = {name: pd.Series(column, dtype=object) for name, column in texts.items()}
    return pa.concat_tables(rest).to_pandas().assign(**columns)[names]


def with_whole_texts(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Give the rows their columns of texts just as outcomes.parquet has them."""

    def column(texts: Iterable[Any]) -> pd.Series:
        return pa.array(texts, pa.string(), from_pandas=True).to_pandas().set_axis(outcomes.index)

    whole = outcomes.assign(text=column(outcomes["text"]), context=column(outcomes["context"]))
    derived = column(map(store.adversarial_text_of, records_of(outcomes)))
    whole.insert(whole.columns.get_loc("text") + 1, _DERIVED, derived)
    return whole


def records_of(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """List the rows as dictionaries, with None for each missing value."""
    names, rows = list(frame.columns), frame.to_numpy(object, na_value=None).tolist()
    return [dict(zip(names, row, strict=True)) for row in rows]
