"""Count a tokenizer's attachable pieces, for CWBA's Table 8."""

from collections import Counter

import pyarrow as pa
import regex

from subvert.models.checkpoints import loading
from subvert.storage import store
from subvert.workflow.jobs import PiecesJob
from subvert.workflow.running import JobContext


def count_pieces(context: JobContext) -> None:
    """Count, by length, the pieces inside words that hold only the letters a to z."""
    model = context.job(PiecesJob).tokenizer
    lengths = Counter(
        len(piece.text)
        for piece in loading.load_subwords(model).pieces.values()
        if not piece.starts_word and regex.fullmatch("[a-z]+", piece.text)
    )
    table = pa.table({"length": sorted(lengths), "count": [lengths[n] for n in sorted(lengths)]})
    store.write_table(context.output, table, "metric", {"metric": "pieces", "model": model})
    print(f"{lengths.total()} attachable pieces of {model}")
