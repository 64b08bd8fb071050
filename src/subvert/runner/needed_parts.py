"""Keep a text's links, addresses and numbers, under an attack that has no setting for that."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from subvert.models.views.access import Constraint
from subvert.scheduling.scheduler import Search
from subvert.text import needed_spans


class KeepsNeededParts:
    """A constraint that also applies `meaning`, if there is one."""

    def __init__(self, meaning: Constraint | None) -> None:
        self._meaning = meaning

    def rules_out(self, original: str, text: str) -> bool:
        if _needed_parts(original) - _needed_parts(text):
            return True
        return self._meaning is not None and self._meaning.rules_out(original, text)

    def keeps(self, original: str, texts: Sequence[str]) -> Search[list[bool]]:
        kept = [True] * len(texts)
        if self._meaning is not None:
            kept = yield from self._meaning.keeps(original, texts)
        return [ok and not self.rules_out(original, t) for ok, t in zip(kept, texts, strict=True)]


@lru_cache(maxsize=256)
def _needed_parts(text: str) -> Counter[str]:
    return Counter(text[start:end] for start, end in needed_spans(text))
