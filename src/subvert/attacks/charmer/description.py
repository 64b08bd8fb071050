"""Charmer's settings. docs/attacks.md lists the departures from its paper."""

from pydantic import PositiveInt

from subvert.attacks.characters.settings import LOWER_CASE_ALPHABET, Alphabet
from subvert.attacks.description import CLASSIFICATION, Description
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import option


class CharmerSettings(AttackSettings):
    alphabet: Alphabet = option(LOWER_CASE_ALPHABET, "The symbols to try.")
    positions: PositiveInt = option(
        20, "The slots kept in a round: the paper's n. Charmer-Fast has 1."
    )
    rounds: PositiveInt = option(10, "The most edits: the paper's k, which is 20 for AG News.")
    max_characters: PositiveInt = option(
        5000, "Only this many characters may be edited, from the start."
    )


class CharmerDescription(Description):
    title = "Charmer"
    implementation, Settings = "Charmer", CharmerSettings
    tasks = CLASSIFICATION
