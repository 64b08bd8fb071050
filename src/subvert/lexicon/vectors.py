"""Word or glyph vectors, and each entry's nearest neighbours on demand."""

import csv
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from subvert.errors import InputError, first_line

_CACHED_WORDS = 20_000


class Vectors:
    def __init__(self, words: Sequence[str], vectors: NDArray[np.floating]) -> None:
        """`vectors` is (words, width)."""
        self._words, self._rows = words, {word: row for row, word in enumerate(words)}
        self._units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        self.nearest = lru_cache(maxsize=_CACHED_WORDS)(self._nearest)

    @classmethod
    def read(cls, path: str) -> "Vectors":
        """Read a file with a word and its numbers on each line, perhaps under word2vec's header."""
        try:
            with Path(path).open(encoding="utf-8-sig") as file:
                has_header = len(file.readline().split()) == 2
            table = pd.read_csv(
                path,
                sep=r"\s+",
                header=None,
                skiprows=int(has_header),
                quoting=csv.QUOTE_NONE,
                na_filter=False,
                dtype={0: str},
            )
            vectors = table.iloc[:, 1:].to_numpy(np.float32)
            if not vectors.size:
                raise ValueError("it holds no numbers")
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot read the vectors {path}: {first_line(error)}\n"
                "Give a text file with a word and its numbers on each line."
            ) from error
        return cls(table[0].tolist(), vectors)

    def cosine(self, first: str, second: str) -> float | None:
        if first not in self._rows or second not in self._rows:
            return None
        return float(self._units[self._rows[first]] @ self._units[self._rows[second]])

    def _nearest(self, word: str, count: int) -> dict[str, float]:
        """Map the nearest words to their cosines, nearest first. Empty for an unknown word."""
        if word not in self._rows:
            return {}
        cosines = self._units @ self._units[self._rows[word]]
        rows = np.argsort(-cosines, kind="stable")[: count + 1]
        others = [row for row in rows if self._words[row] != word][:count]
        return {self._words[row]: float(cosines[row]) for row in others}
