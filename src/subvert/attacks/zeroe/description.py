"""Zéroe's settings and needs."""

from pydantic import PositiveInt

from subvert.attacks.description import Description
from subvert.lexicon.settings import FontFile, VectorsFile
from subvert.records import Access
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Share, option


class ZeroeSettings(AttackSettings):
    probability: Share = option(0.2, "The chance that a character is replaced.")
    neighbours: PositiveInt = option(20, "The nearest glyphs to draw from.")
    tries: PositiveInt = option(100, "The most draws. The paper makes one.")
    vectors: VectorsFile | None = option(
        None, "The authors' glyph vectors, in place of the stand-in."
    )
    font: FontFile | None = option(None, "A font file for the stand-in, in place of Arimo.")


class ZeroeDescription(Description):
    title = "Zéroe"
    implementation, Settings = "Zeroe", ZeroeSettings
    needs = Access.LABELS
