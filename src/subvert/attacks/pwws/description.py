"""PWWS's settings and needs. docs/attacks.md explains them."""

from subvert.attacks.description import WordsDescription
from subvert.attacks.words.settings import GreedySettings


class PwwsDescription(WordsDescription):
    title = "PWWS"
    implementation, Settings = "Pwws", GreedySettings
