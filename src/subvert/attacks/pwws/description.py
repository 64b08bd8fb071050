"""PWWS's settings and needs."""

from subvert.attacks.description import WordsDescription
from subvert.attacks.words.settings import GreedySettings


class PwwsDescription(WordsDescription):
    title = "PWWS"
    implementation, Settings = "Pwws", GreedySettings
