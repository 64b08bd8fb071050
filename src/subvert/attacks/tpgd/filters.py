"""Decide which decoded texts are worth a query: those similar enough and free of antonyms."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from subvert.lexicon.wordnet import are_antonyms
from subvert.models.helper_models.encoders import Encoder
from subvert.records import Edit, Span
from subvert.scheduling.scheduler import Search
from subvert.text import apply_edits, word_spans


class SimilarityMeter:
    """Measures the cosine similarity of texts to one original, and encodes each text only once."""

    def __init__(self, encoder: Encoder, text: str) -> None:
        self._encoder, self._text = encoder, text
        self._vectors: dict[str, NDArray[np.floating]] = {}

    def measure(self, texts: Sequence[str]) -> Search[list[float]]:
        new = [text for text in dict.fromkeys([self._text, *texts]) if text not in self._vectors]
        self._vectors.update(zip(new, (yield from self._encoder.vectors(new)), strict=True))
        return [float(self._vectors[self._text] @ self._vectors[text]) for text in texts]


def group_by_word(text: str, edits: Sequence[Edit]) -> list[list[Edit]]:
    """Group the edits by word, so that pruning keeps or drops all of a word's edits together."""
    return list(_by_word(text, edits).values())


def has_antonym(text: str, edits: Sequence[Edit]) -> bool:
    """Say whether the edits turn any word into its antonym."""
    for (start, end), group in _by_word(text, edits).items():
        inside = [Edit(a - start, b - start, new) for a, b, new in group if b <= end]
        if inside and are_antonyms(text[start:end], apply_edits(text[start:end], inside)):
            return True
    return False


def _by_word(text: str, edits: Sequence[Edit]) -> dict[Span, list[Edit]]:
    """Group the edits by the word that each starts in. One outside all words gets an empty span."""
    words = word_spans(text)
    groups: dict[Span, list[Edit]] = {}
    for edit in edits:
        at = bisect_right(words, edit.start, key=lambda word: word.end)
        is_inside = at < len(words) and words[at].start <= edit.start
        groups.setdefault(words[at] if is_inside else Span(edit.start, edit.start), []).append(edit)
    return groups
