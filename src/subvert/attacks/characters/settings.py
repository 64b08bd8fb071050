"""Which one-character edits an attack may make."""

import string
from typing import Annotated, ClassVar, Literal

import regex
from pydantic import AfterValidator, Field, PositiveInt

from subvert.lexicon.keyboard import KeyboardLayout
from subvert.lexicon.settings import GlyphSettings
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Several, option

LOWER_CASE_ALPHABET = string.ascii_lowercase + string.digits + " .,'-!?"  # 43 symbols
USUAL_ALPHABET = LOWER_CASE_ALPHABET + string.ascii_uppercase
# Each stands for a kind of character that tokenizers treat apart: accented, unknown, invisible.
REPRESENTATIVES = "é😀\u200b"
WHOLE_ALPHABET = "".join(dict.fromkeys(USUAL_ALPHABET + string.punctuation + REPRESENTATIVES))
SLIPS = {"characters": "slip", "swaps": True}
NEEDED_PARTS = {"protect": ("numbers", "urls")}  # which an evasion of a filter keeps by default


def _printable_symbols(alphabet: str) -> str:
    if not all(symbol.isprintable() or symbol in REPRESENTATIVES for symbol in alphabet):
        raise ValueError("every symbol must be printable")
    return "".join(dict.fromkeys(alphabet))


Alphabet = Annotated[
    str,
    Field(min_length=1, max_length=1000, coerce_numbers_to_str=True),
    AfterValidator(_printable_symbols),
]


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


Word = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


class EditSettings(AttackSettings):
    splits_marks: ClassVar[bool] = False  # whether a letter and its marks are edited apart

    characters: Literal["alphabet", "keyboard", "lookalike", "slip"] = option(
        "alphabet",
        "The edits allowed: any of the alphabet, a neighbouring key, a similar glyph, or a "
        "believable slip. All but `lookalike` also delete.",
    )
    alphabet: Alphabet = option(USUAL_ALPHABET, "The symbols to write.")
    own_script: bool = option(
        True, "In a text of another script, write its letters in place of the default Latin ones."
    )
    layout: KeyboardLayout = option(
        "auto", "The keyboard. `auto` is QWERTY, and ЙЦУКЕН for Cyrillic letters."
    )
    lookalikes: PositiveInt = option(
        8, "How many of the nearest Latin, Greek and Cyrillic glyphs count as similar."
    )
    lookalike_glyphs: GlyphSettings = option(GlyphSettings(), "How those glyphs are drawn.")
    swaps: bool = option(False, "Also swap two neighbouring characters, which counts as two edits.")
    interior_only: bool = option(
        False, "Keep a word's first and last character, and write only letters and digits."
    )
    forbid_real_words: bool = option(False, "Make no common English word, as in `not` to `now`.")
    protect: Annotated[tuple[Literal["numbers", "names", "urls"], ...], Several] = option(
        (), "The kinds of span that no edit may change or touch. Names are capitalised words."
    )
    protect_words: Annotated[tuple[Word, ...], Several] = option(
        (), "Protect these whole words too, in any letter case."
    )
    protect_patterns: Annotated[tuple[Annotated[str, AfterValidator(_compiles)], ...], Several] = (
        option((), "Protect the matches of these regular expressions too.")
    )

    def in_words(self) -> str:
        """Say which edits these settings allow."""
        symbols = f"one of {len(self.alphabet)} chosen symbols"
        if self.alphabet == WHOLE_ALPHABET:
            symbols = "any printable ASCII symbol, an accented letter, an emoji or an invisible one"
        kinds = {
            "alphabet": f"deleting a character, or writing {symbols}",
            "keyboard": "deleting a character, or hitting a neighbouring key",
            "lookalike": "replacing a character with one that looks alike",
            "slip": "a slip of the finger that makes no other word: a neighbouring key, or a "
            "letter added, dropped or swapped",
        }
        clauses = [kinds[self.characters]]
        if self.interior_only:
            clauses.append("only letters and digits inside a word may change")
        if self.forbid_real_words:
            clauses.append("no edit may make a common word")
        protected: list[str] = [*self.protect]
        if self.protect_words or self.protect_patterns:
            protected.append("the protected words")
        if protected:
            clauses.append(f"{' and '.join(protected).replace('urls', 'links')} stay as they are")
        return "; ".join(clauses)
