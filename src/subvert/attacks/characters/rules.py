"""Which one-character edits the user allows."""

from collections.abc import Callable, Iterator, Mapping

import regex

from subvert.attacks.characters.settings import EditSettings
from subvert.lexicon.keyboard import neighbouring_keys, slips_between
from subvert.records import Span
from subvert.text import GRAPHEME

# Each starts with a cheap test, so that no long run is read again from each of its characters.
_NAMED_PATTERNS = {
    "numbers": r"(?:\G|(?<![\p{L}\p{Sc}]))[\p{L}\p{Sc}]*+\p{N}"
    r"(?:[\p{L}\p{N}%]|[.,:/-](?=\p{N}))*+",
    # Capitalised words, but for a sentence's first unless a capital follows it.
    "names": r"\b(?=\p{Lu})(?<=[^\s.!?\"“(]\s*[\"“(]?)\p{Lu}\w+|\b\p{Lu}\w*(?=\s?\p{Lu})",
    "urls": r"(?i)\b(?:https?://|www\.)\S+|\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
    r"|\b[\w.-]{1,253}\.(?:com|org|net|edu|gov|io)\b(?:/\S*)?",
}
_NEIGHBOURS = regex.compile(r"([\p{L}\p{N}])(?!\1)[\p{L}\p{N}](?!\p{M})")
_PATTERN_SECONDS = 5


class Rules:
    def __init__(
        self,
        settings: EditSettings,
        lookalikes: Mapping[str, str],
        keep_spaces: bool,
        normalise: Callable[[str], str] = str,
    ) -> None:
        # Of symbols that the tokenizer reads alike, such as `a` and `A`, the first will do.
        self._alphabet = [*{normalise(s): s for s in reversed(settings.alphabet)}.values()][::-1]
        self._settings, self._lookalikes, self._keep_spaces = settings, lookalikes, keep_spaces
        words = [rf"(?i)(?<!\w){regex.escape(word)}(?!\w)" for word in settings.protect_words]
        named = [_NAMED_PATTERNS[name] for name in settings.protect]
        self._protections = [regex.compile(p) for p in (*named, *words, *settings.protect_patterns)]

    def protected_spans(self, text: str) -> list[Span]:
        return [
            Span(*match.span())
            for pattern in self._protections
            for match in pattern.finditer(text, timeout=_PATTERN_SECONDS)
            if match.group()
        ]

    def choices(self, text: str, region: Span) -> Iterator[tuple[int, int, list[str]]]:
        """Each gap and character of `region` as a span, with what may be written there."""
        for match in GRAPHEME.finditer(text, *region):
            start, end = match.span()
            yield start, start, self._symbols(text, start, start)
            if end - start == 1:  # an emoji sequence or a letter with its accents stays whole
                yield start, end, self._symbols(text, start, end)
        yield region.end, region.end, self._symbols(text, region.end, region.end)
        if self._settings.swaps:  # last, so that a single edit with the same pieces stands for one
            pairs = _NEIGHBOURS.finditer(text, *region, overlapped=True)
            for start, end in (pair.span() for pair in pairs):
                inside = text[max(start - 1, 0) : start].isalnum() and text[end : end + 1].isalnum()
                if inside or not self._settings.interior_only:
                    yield start, end, [text[start:end][::-1]]

    def _symbols(self, text: str, start: int, end: int) -> list[str]:
        old, left, right = text[start:end], text[max(start - 1, 0) : start], text[end : end + 1]
        characters = self._settings.characters
        if characters == "lookalike":
            symbols = list(self._lookalikes.get(old, ""))
        elif characters == "keyboard":
            symbols = [*(neighbouring_keys(old) if old else slips_between(left, right)), ""]
        else:
            symbols = [*self._alphabet, ""]
        if self._settings.interior_only:
            inside = left.isalnum() and right.isalnum() and (not old or old.isalnum())
            symbols = [symbol for symbol in symbols if inside and (symbol.isalnum() or not symbol)]
        if self._keep_spaces:
            symbols = [symbol for symbol in symbols if not (symbol.isspace() or old.isspace())]
        return [symbol for symbol in symbols if symbol != old]
