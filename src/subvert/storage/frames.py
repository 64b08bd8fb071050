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

from subvert.records import Outcome
from subvert.storage import store

_SHARED, _DERIVED = ("text", "context", "noisy_text"), "adversarial_text"


def read_frame(path: Path, kind: str) -> pd.DataFrame:
    return frame_of(store.read_table(path, kind, without=[_DERIVED], as_dictionary=_SHARED))


def outcome_frame(outcomes: Iterable[Outcome]) -> pd.DataFrame:
    """Give the frame that `read_frame` would read, if these outcomes were written."""
    schema = store.OUTCOME_SCHEMA
    schema = with_shared_texts(schema.remove(schema.get_field_index(_DERIVED)))
    rows = [store.outcome_row(outcome, schema.names) for outcome in store.in_order(outcomes)]
    return frame_of(pa.Table.from_pylist(rows, schema))


def with_shared_texts(schema: pa.Schema) -> pa.Schema:
    """Give the columns of texts a type that stores each distinct text once."""
    shared = pa.dictionary(pa.int32(), pa.string())
    return pa.schema(
        field.with_type(shared) if field.name in _SHARED else field for field in schema
    )


def frame_of(table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas()
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))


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
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
