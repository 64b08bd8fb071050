"""Did the meaning survive an attack? docs/metrics.md has the method."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from subvert.lexicon.wordnet import are_antonyms
from subvert.meaning.legibility import tidied
from subvert.meaning.settings import MeaningSettings
from subvert.meaning.swaps import is_related
from subvert.meaning.typos import (
    WordPair,
    as_read,
    changed_words,
    count_negators,
    gains_negating_prefix,
)
from subvert.models.hardware.runtime import Runtime
from subvert.models.helper_models.entailment import EntailmentModel
from subvert.scheduling.scheduler import Search

_PASSAGE = 60  # words that the entailment model reads at once


class Reason(StrEnum):
    TYPOS = "only typos"
    ENTAILED = "entailed both ways"
    ANTONYM = "antonym"
    NEGATION = "negation added or lost"
    ILLEGIBLE = "too garbled to read"
    UNRELATED = "an unrelated word"
    NOT_ENTAILED = "not entailed"


class MeaningVerdict(NamedTuple):
    reason: Reason
    entailment: float | None = None  # the lower of the two directions, if the model was asked

    @property
    def kept(self) -> bool:
        return self.reason in (Reason.TYPOS, Reason.ENTAILED)


class MeaningCheck:
    def __init__(self, settings: MeaningSettings, runtime: Runtime) -> None:
        self._model = EntailmentModel(settings.model, runtime)
        self._threshold, self._related_only = settings.min_entailment, settings.related_only

    def verdicts(self, original: str, texts: Sequence[str]) -> Search[list[MeaningVerdict]]:
        judged = [by_rule(original, text, self._related_only) for text in texts]
        # Only a text that the rules do not settle has passages for the model to compare.
        passages = [[] if reason else list(_passages(reading)) for reason, reading in judged]
        both_ways = (pair for each in passages for a, b in each for pair in ((a, b), (b, a)))
        pairs = list(dict.fromkeys(both_ways))
        follows = dict(zip(pairs, (yield from self._model.probabilities(pairs)), strict=True))

        def by_entailment(compared: Sequence[tuple[str, str]]) -> MeaningVerdict:
            lowest = min(min(follows[a, b], follows[b, a]) for a, b in compared)
            reason = Reason.ENTAILED if lowest >= self._threshold else Reason.NOT_ENTAILED
            return MeaningVerdict(reason, lowest)

        return [
            MeaningVerdict(reason) if reason else by_entailment(compared)
            for (reason, _), compared in zip(judged, passages, strict=True)
        ]

    def rules_out(self, original: str, text: str) -> bool:
        return by_rule(original, text, self._related_only)[0] not in (None, Reason.TYPOS)

    def keeps(self, original: str, texts: Sequence[str]) -> Search[list[bool]]:
        return [verdict.kept for verdict in (yield from self.verdicts(original, texts))]


def by_rule(original: str, text: str, related_only: bool) -> tuple[Reason | None, list[WordPair]]:
    """Judge without a model. Returns the reason, if the rules settle it, and the text as read."""
    tidy = tidied(original, text)
    reading = as_read(original, tidy.text)
    reason = reason_by_rule(reading) if tidy.is_legible else Reason.ILLEGIBLE
    if reason is None and related_only and not all(a == b or is_related(a, b) for a, b in reading):
        return Reason.UNRELATED, reading
    return reason, reading


def reason_by_rule(reading: Sequence[WordPair]) -> Reason | None:
    """Judge the changed words by rule. Returns None if it takes a model to tell."""
    changes = [pair for pair in reading if pair.old != pair.new]
    if not changes:
        return Reason.TYPOS
    if any(_is_opposite(*change) for change in changes):
        return Reason.ANTONYM
    if any(count_negators(old) != count_negators(new) for old, new in changes):
        return Reason.NEGATION
    return None


def _is_opposite(old: str, new: str) -> bool:
    pairs = changed_words(old, new)
    return any(are_antonyms(*pair) or gains_negating_prefix(*pair) for pair in pairs)


def _passages(reading: Sequence[WordPair]) -> Iterator[tuple[str, str]]:
    """Yield the passage round each change, before and after. A short text is one passage."""
    covered = 0
    for index, (old, new) in enumerate(reading):
        if index >= covered and old != new:
            first = max(0, min(index - _PASSAGE // 3, len(reading) - _PASSAGE))
            covered = first + _PASSAGE
            before, after = zip(*reading[first:covered], strict=True)
            yield " ".join(filter(None, before)), " ".join(filter(None, after))
