"""Filter substitutes by their part of speech, and by how similar the words round them stay."""

from collections.abc import Sequence

from subvert.attacks.base import Toolbox
from subvert.attacks.ties import COSINE_TOLERANCE, lowest_first
from subvert.attacks.words.wording import Wording
from subvert.lexicon.grammar import penn_tags, word_class
from subvert.models.helper_models.encoders import load_encoder
from subvert.models.helper_models.names import USE_TITLE, is_use
from subvert.scheduling.scheduler import Search

_TAGGING_WINDOW = 9  # words
_INTERCHANGEABLE = {"NOUN", "VERB"}


def tag_at(wording: Wording, index: int) -> str:
    """Return the Penn Treebank tag of the word at `index`, tagged among its neighbours."""
    near = wording.nearby(index, _TAGGING_WINDOW)
    return penn_tags([wording[i] for i in near])[index - near.start]


def same_part_of_speech(wording: Wording, index: int, words: Sequence[str]) -> list[Wording]:
    """Swap in each of `words` that keeps the word class. Nouns and verbs count as one class."""
    old = word_class(tag_at(wording, index))
    allowed = _INTERCHANGEABLE if old in _INTERCHANGEABLE else {old}
    options = (wording.swapped(index, word) for word in wording.with_case_of(index, words))
    return [option for option in options if word_class(tag_at(option, index)) in allowed]


class SimilarityFilter:
    def __init__(
        self, encoder: str, threshold: float, window: int | None, toolbox: Toolbox
    ) -> None:
        """Compare `window` words round each change, or the whole text if that is None."""
        self._encoder = load_encoder(encoder, toolbox.runtime)
        self._threshold, self._window = threshold, window
        toolbox.notes["min_similarity"] = threshold
        if not is_use(encoder):
            toolbox.stand_in(f"{encoder}, at a cosine of {threshold}", USE_TITLE)

    def applies_to(self, wording: Wording) -> bool:
        return self._window is None or len(wording.spans) >= self._window

    def passing(
        self, reference: Wording, index: int, options: list[Wording]
    ) -> Search[list[Wording]]:
        """Keep the options that are similar enough to the reference, most similar first.

        If the text is shorter than the window, all are kept in their given order.
        """
        if not (options and self.applies_to(reference)):
            return options
        count = self._window or len(reference.spans)
        windows = [wording.window(index, count) for wording in (reference, *options)]
        before, *after = yield from self._encoder.vectors(windows)
        cosines = [float(before @ vector) for vector in after]
        ranked = lowest_first(range(len(options)), lambda n: -cosines[n], COSINE_TOLERANCE)
        return [options[n] for n in ranked if cosines[n] >= self._threshold]
