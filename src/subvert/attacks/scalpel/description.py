"""Scalpel's settings. docs/attacks.md explains each."""

import string
from typing import Annotated, Any, Literal

import regex
from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveInt

from subvert.attacks.alphabet import LOWER_CASE_ALPHABET, Alphabet
from subvert.attacks.description import Description
from subvert.lexicon.settings import GlyphSettings
from subvert.records import Access, Task
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Several


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


Word = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


class ScalpelSettings(AttackSettings):
    # What may change
    characters: Literal["alphabet", "keyboard", "lookalike"] = "alphabet"
    alphabet: Alphabet = LOWER_CASE_ALPHABET + string.ascii_uppercase
    lookalikes: PositiveInt = 8
    lookalike_glyphs: GlyphSettings = GlyphSettings()
    interior_only: bool = False
    forbid_real_words: bool = False
    protect: Annotated[tuple[Literal["numbers", "names", "urls"], ...], Several] = ()
    protect_words: Annotated[tuple[Word, ...], Several] = ()
    protect_patterns: Annotated[tuple[Annotated[str, AfterValidator(_compiles)], ...], Several] = ()

    # How hard to look
    rounds: PositiveInt = 30
    shortlist: PositiveInt = 32
    first_tries: PositiveInt = 80
    tries: PositiveInt = 40
    persistence: NonNegativeFloat = 2.0
    victim_tries: PositiveInt = 2

    # The parts of the search, for ablations
    use_gradients: bool = True
    use_piece_table: bool = True
    adapt: bool = True
    remember: bool = True
    prune: bool = True

    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        return {Task.TAGGING: {"shortlist": 200}}.get(task, {})


class ScalpelDescription(Description):
    implementation, Settings = "Scalpel", ScalpelSettings
    needs, proxy = Access.GRADIENTS, "optional"
