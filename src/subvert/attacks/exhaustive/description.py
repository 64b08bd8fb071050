"""The exhaustive check's settings and needs."""

from pydantic import PositiveInt

from subvert.attacks.characters.settings import SLIPS, WHOLE_ALPHABET, Alphabet, EditSettings
from subvert.attacks.description import Description
from subvert.records import Access
from subvert.settings.base import option


class ExhaustiveSettings(EditSettings):
    splits_marks = True

    alphabet: Alphabet = option(WHOLE_ALPHABET, "The symbols to write.")
    max_characters: PositiveInt = option(5000, "Only this many characters may be edited.")
    screen: bool = option(False, "Give a full pass only to the doubtful edits.")


class ExhaustiveDescription(Description):
    title = "Exhaustive check"
    implementation, Settings = "Exhaustive", ExhaustiveSettings
    needs, can_do_with = Access.GRADIENTS, Access.LABELS
    realistic = SLIPS
