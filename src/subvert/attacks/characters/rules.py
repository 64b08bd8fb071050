"""Which one-character edits the user allows."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import groupby

import regex

from subvert.attacks.characters.settings import USUAL_ALPHABET, WHOLE_ALPHABET, EditSettings
from subvert.lexicon.keyboard import neighbouring_keys, slips_between
from subvert.lexicon.scripts import LATIN, letters_of, script_of, scripts_in
from subvert.lexicon.slips import slips_in
from subvert.records import Span
from subvert.text import EMOJI, GRAPHEME, LINKS, NUMBERS

# Each starts with a cheap test, so that no long run is read again from each of its characters.
_NAMED_PATTERNS = {
    "numbers": NUMBERS,
    # Capitalised words, but for a sentence's first unless a capital follows it.
    "names": r"\b(?=\p{Lu})(?<=[^\s.!?\"“(]\s*[\"“(]?)\p{Lu}\w+|\b\p{Lu}\w*(?=\s?\p{Lu})",
    "urls": LINKS,
}
_NEIGHBOURS = regex.compile(r"([\p{L}\p{N}])(?!\1)[\p{L}\p{N}](?!\p{M})")
_MARK = regex.compile(r"(?<=\p{L}\p{M}{0,4})\p{M}")
_PATTERN_SECONDS = 5
_PART = regex.compile(r"\s*\S+\s*")
_NO_LETTERS = "".join(symbol for symbol in USUAL_ALPHABET if not symbol.isalpha())


class Rules:
    def __init__(
        self,
        settings: EditSettings,
        lookalikes: Mapping[str, str],
        keep_spaces: bool,
        normalise: Callable[[str], str] = str,
    ) -> None:
        # Of symbols that the tokenizer reads alike, such as `a` and `A`, the first will do.
        self._distinct = lru_cache(maxsize=256)(
            lambda alphabet: [*{normalise(s): s for s in reversed(alphabet)}.values()][::-1]
        )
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

    def alphabet(self, text: str, part: Span) -> str:
        """Give the symbols for a part of a text. A word in another script keeps to its own."""
        given = self._settings.alphabet
        is_default = given in (USUAL_ALPHABET, WHOLE_ALPHABET)
        if text.isascii() or not (is_default and self._settings.own_script):
            return given
        usual, own = script_of(text) or LATIN, scripts_in(text[slice(*part)])
        name = usual if usual in own or not own else own[0]
        if given == WHOLE_ALPHABET:
            letters = "" if name == LATIN else letters_of(name, text)
            return "".join(dict.fromkeys([*given, *letters, *_MARK.findall(text[slice(*part)])]))
        return given if name == LATIN else letters_of(name, text) + _NO_LETTERS

    def all_choices(self, text: str, region: Span) -> Iterator[tuple[int, int, list[str]]]:
        """List the region's `choices`, with each word's own alphabet."""
        parts = [Span(*match.span()) for match in _PART.finditer(text, *region)] or [region]
        for alphabet, same in groupby(parts, lambda part: self.alphabet(text, part)):
            run = list(same)
            yield from self.choices(text, Span(run[0].start, run[-1].end), alphabet)

    def choices(
        self, text: str, region: Span, alphabet: str
    ) -> Iterator[tuple[int, int, list[str]]]:
        """List each gap and character of `region` as a span, with what may be written there."""
        if self._settings.characters == "slip":
            slips = slips_in(text, region, self._settings.layout)
            yield from ((a, b, [new]) for a, b, new in slips if self._settings.swaps or not new[1:])
            return
        symbols = partial(self._symbols, text, self._distinct(alphabet))
        for match in GRAPHEME.finditer(text, *region):
            start, end = match.span()
            if end - start == 1 or (self._settings.splits_marks and not EMOJI.search(match[0])):
                for at in range(start, end):
                    yield at, at, symbols(at, at)
                    yield at, at + 1, symbols(at, at + 1)
            else:  # an emoji sequence, or a letter with its marks, stays whole
                yield start, start, symbols(start, start)
        yield region.end, region.end, symbols(region.end, region.end)
        if self._settings.swaps:  # last, so that a single edit with the same pieces stands for one
            pairs = _NEIGHBOURS.finditer(text, *region, overlapped=True)
            for start, end in (pair.span() for pair in pairs):
                inside = text[max(start - 1, 0) : start].isalnum() and text[end : end + 1].isalnum()
                if inside or not self._settings.interior_only:
                    yield start, end, [text[start:end][::-1]]

    def _symbols(self, text: str, alphabet: list[str], start: int, end: int) -> list[str]:
        old, left, right = text[start:end], text[max(start - 1, 0) : start], text[end : end + 1]
        characters = self._settings.characters
        if characters == "lookalike":
            symbols = list(self._lookalikes.get(old, ""))
        elif characters == "keyboard":
            layout = self._settings.layout
            keys = neighbouring_keys(old, layout) if old else slips_between(left, right, layout)
            symbols = [*keys, ""]
        else:
            symbols = [*alphabet, ""]
        if self._settings.interior_only:
            inside = left.isalnum() and right.isalnum() and (not old or old.isalnum())
            symbols = [symbol for symbol in symbols if inside and (symbol.isalnum() or not symbol)]
        if self._keep_spaces:
            symbols = [symbol for symbol in symbols if not (symbol.isspace() or old.isspace())]
        return [symbol for symbol in symbols if symbol != old]
