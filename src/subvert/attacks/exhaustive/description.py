"""The exhaustive check's settings and needs. docs/attacks.md explains them."""

from pydantic import PositiveInt

from subvert.attacks.characters.settings import SLIPS, WHOLE_ALPHABET, Alphabet, EditSettings
from subvert.attacks.description import Description
from subvert.records import Access


class ExhaustiveSettings(EditSettings):
    splits_marks = True

    alphabet: Alphabet = WHOLE_ALPHABET
    max_characters: PositiveInt = 5000  # edits stay within this many
    screen: bool = False  # whether only the doubtful edits get a full pass


class ExhaustiveDescription(Description):
    title = "Exhaustive check"
    implementation, Settings = "Exhaustive", ExhaustiveSettings
    needs, can_do_with = Access.GRADIENTS, Access.LABELS
    realistic = SLIPS
