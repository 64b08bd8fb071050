"""The bundled word tables, which tools/build_lexicon.py makes."""

from functools import cache

from subvert import store
from subvert.bundled import LEXICON_FOLDER


@cache
def related_words(name: str) -> dict[str, list[str]]:
    table = store.read_table(LEXICON_FOLDER / f"{name}.parquet", "lexicon")
    return dict(zip(table["word"].to_pylist(), table["related"].to_pylist(), strict=True))


@cache
def common_words() -> frozenset[str]:
    table = store.read_table(LEXICON_FOLDER / "words.parquet", "lexicon")
    return frozenset(table["word"].to_pylist())
