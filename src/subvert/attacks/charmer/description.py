"""Charmer's settings. docs/attacks.md lists the departures from its paper."""

from pydantic import PositiveInt

from subvert.attacks.characters.settings import LOWER_CASE_ALPHABET, Alphabet
from subvert.attacks.description import CLASSIFICATION, Description
from subvert.settings.attacks import AttackSettings


class CharmerSettings(AttackSettings):
    alphabet: Alphabet = LOWER_CASE_ALPHABET
    positions: PositiveInt = 20  # the paper's n
    rounds: PositiveInt = 10  # the paper's k
    max_characters: PositiveInt = 5000  # only this many may be edited, counted from the start


class CharmerDescription(Description):
    title = "Charmer"
    implementation, Settings = "Charmer", CharmerSettings
    tasks = CLASSIFICATION
