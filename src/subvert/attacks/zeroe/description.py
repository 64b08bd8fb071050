"""Zéroe's settings and needs. docs/attacks.md explains them."""

from pydantic import PositiveInt

from subvert.attacks.description import Description
from subvert.lexicon.settings import FontFile, VectorsFile
from subvert.records import Access
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Share


class ZeroeSettings(AttackSettings):
    probability: Share = 0.2
    neighbours: PositiveInt = 20
    tries: PositiveInt = 100
    vectors: VectorsFile | None = None  # the authors' glyph vectors; None is rendered pixels
    font: FontFile | None = None


class ZeroeDescription(Description):
    title = "Zéroe"
    implementation, Settings = "Zeroe", ZeroeSettings
    needs = Access.LABELS
