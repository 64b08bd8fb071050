"""Count a tokenizer's attachable pieces, for CWBA's Table 8."""

from collections import Counter
from pathlib import Path

import pyarrow as pa
import regex

from subvert import store
from subvert.models import loading
from subvert.models.subwords import Subwords


def count_pieces(model: str, out: Path) -> None:
    """By length, of those that hold only the letters a to z."""
    tokenizer = loading.load_tokenizer(model)
    subwords = Subwords(tokenizer, loading.window_of(loading.load_config(model), tokenizer))
    lengths = Counter(
        len(piece.text)
        for piece in subwords.pieces.values()
        if not piece.starts_word and regex.fullmatch("[a-z]+", piece.text)
    )
    table = pa.table({"length": sorted(lengths), "count": [lengths[n] for n in sorted(lengths)]})
    store.write_table(out, table, "metric", {"metric": "pieces", "model": model})
    print(f"{lengths.total()} attachable pieces of {model}")
