"""Sememe PSO's settings and needs."""

from typing import Annotated

from pydantic import PositiveInt

from subvert.attacks.description import WordsDescription
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Share, option
from subvert.settings.resources import Resource

HowNetFile = Annotated[str, Resource("file", "subvert.lexicon.hownet:HowNet")]


class PsoSettings(AttackSettings):
    hownet: HowNetFile | None = option(None, "HowNet's text dictionary, in place of the stand-in.")
    particles: PositiveInt = option(60, "The texts in the swarm.")
    iterations: PositiveInt = option(20, "The rounds for which it moves.")
    max_words_changed: Share = option(
        0.25, "A flip that changes more of the words is a failure. One word is always allowed."
    )
    max_texts: PositiveInt | None = option(
        None, "A cap on distinct texts. A cap on queries would count repeats too."
    )


class PsoDescription(WordsDescription):
    title = "PSO"
    implementation, Settings = "Pso", PsoSettings
