"""Record what the victim really answered in a search, whatever the attack claims at its end."""

from collections import Counter
from collections.abc import Mapping
from hashlib import blake2b
from heapq import nsmallest
from math import inf

from subvert.records import Span
from subvert.tasks.goal import CERTAIN
from subvert.text import edit_distance

_HARDEST_KEPT = 6


class Evidence:
    """Holds one target's answers. Its view adds to them, and only the runner reads them."""

    def __init__(self, original: str, window: Span | None = None) -> None:
        """`window` is the part of the text that the model reads, if that is not all of it."""
        self._original = original
        self._same_start = self._same_end = None
        if window is not None:
            self._same_start = original[: window.end + 1] if window.end < len(original) else None
            self._same_end = original[window.start - 1 :] if window.start else None
        self._flips: set[bytes] = set()
        self._withstood: set[bytes] = set()
        self._hardest: dict[str, float] = {}
        self._nearest_flip: tuple[float, str | None] = inf, None
        self.refusals = Counter[str]()  # for each rule, how many texts it ruled out
        self.original_flipped = False
        self.lacks_answers = False  # whether some edited text got no answer about the target
        self.ties: dict[str, None] = {}  # the texts on which two labels scored the same, in order

    @property
    def edited_texts(self) -> int:
        """Count the distinct edited texts that were answered, and could have been a success."""
        return len(self._flips | self._withstood)

    @property
    def withstood(self) -> bool:
        return bool(self._withstood)

    @property
    def nearest_flip(self) -> str | None:
        return self._nearest_flip[1]

    @property
    def hardest(self) -> tuple[str, ...]:
        """List the edited texts with the lowest margins, whether or not they flip the label."""
        return tuple(text for text in self._hardest if text != self._original)

    def flipped(self, text: str) -> bool:
        return text_key(text) in self._flips

    def add(self, margins: Mapping[str, float]) -> None:
        """Record the victim's margins on texts that the caps and rules allow."""
        both = self._hardest | dict(margins)
        self._hardest = dict(nsmallest(_HARDEST_KEPT, both.items(), key=lambda pair: pair[1]))
        for text, margin in margins.items():
            if margin == CERTAIN:  # the entity is out of sight, or the answer is not a label
                self.refusals["the need for an answer about the target"] += 1
                self.lacks_answers = True
            elif margin == 0 and text != self._original:  # only a prediction shows who wins
                self.ties[text] = None
            else:
                self.count(text, flipped=margin < 0)

    def count(self, text: str, flipped: bool) -> None:
        if text == self._original:
            return
        if flipped:
            self._flips.add(text_key(text))
            if (distance := edit_distance(self._original, text)) < self._nearest_flip[0]:
                self._nearest_flip = distance, text
        elif self._is_out_of_sight(text):
            self.refusals["the model's window"] += 1
        else:
            self._withstood.add(text_key(text))

    def _is_out_of_sight(self, text: str) -> bool:
        start, end = self._same_start, self._same_end
        return bool((start and text.startswith(start)) or (end and text.endswith(end)))


def text_key(text: str) -> bytes:
    """Hash a text for use as a key, since long texts would fill the memory."""
    return blake2b(text.encode(), digest_size=16).digest()
