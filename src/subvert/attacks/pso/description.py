"""Sememe PSO's settings and needs. docs/attacks.md explains them."""

from typing import Annotated

from pydantic import PositiveInt

from subvert.attacks.description import WordsDescription
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Share
from subvert.settings.resources import Resource

HowNetFile = Annotated[str, Resource("file", "subvert.lexicon.hownet:HowNet")]


class PsoSettings(AttackSettings):
    hownet: HowNetFile | None = None  # HowNet.txt; None uses WordNet instead
    particles: PositiveInt = 60
    iterations: PositiveInt = 20
    max_words_changed: Share = 0.25
    max_texts: PositiveInt | None = None  # counts distinct texts, unlike a cap on queries


class PsoDescription(WordsDescription):
    title = "PSO"
    implementation, Settings = "Pso", PsoSettings
