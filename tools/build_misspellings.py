"""Make the bundled tables of real misspellings.

    python tools/build_misspellings.py FOLDER

FOLDER holds toefl_spell.parquet and codespell.parquet. The bundled NOTICE.md gives their sources.
"""

import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa

from subvert.bundled import LEXICON_FOLDER
from subvert.storage import store


def main(folder: Path) -> None:
    for name in ("toefl_spell", "codespell"):
        pairs = pd.read_parquet(folder / f"{name}.parquet")
        # Repeat each misspelling as many times as it was observed.
        pairs = pairs.loc[pairs.index.repeat(pairs.get("count", 1))].reset_index()
        word, wrong = pairs["word"].str.lower(), pairs["misspelling"].str.lower()
        related = wrong[word.str.isalpha() & wrong.str.isalpha() & (word != wrong)].groupby(word)
        misspellings = related.agg(sorted)
        table = pa.table({"word": list(misspellings.index), "related": list(misspellings)})
        store.write_table(LEXICON_FOLDER / f"{name}.parquet", table, "lexicon")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
