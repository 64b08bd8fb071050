"""Zéroe's visual attack (Eger and Benz 2020), drawn again until the victim is fooled."""

from functools import cache

import numpy as np

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal, Toolbox
from subvert.attacks.zeroe.description import ZeroeDescription, ZeroeSettings
from subvert.lexicon.rendering import GlyphRenderer
from subvert.lexicon.settings import GlyphSettings
from subvert.lexicon.vectors import Vectors
from subvert.models.views.access import LabelView
from subvert.records import Edit
from subvert.scheduling.scheduler import Search
from subvert.text import GRAPHEME, apply_edits, is_visible

# Latin with its extensions, IPA, Greek and Cyrillic
_CODE_POINTS = (*range(0x21, 0x2B0), *range(0x370, 0x530), *range(0x1E00, 0x1F00))
_SIDE, _FONT_SIZE = 24, 18  # pixels


class Zeroe(ZeroeDescription, Attack[LabelView]):
    def __init__(self, settings: ZeroeSettings, toolbox: Toolbox) -> None:
        self._settings = settings
        if settings.vectors:
            self._glyphs = Vectors.read(settings.vectors)
        else:
            self._glyphs = pixel_vectors(settings.font) if settings.font else _default_vectors()
            toolbox.stand_in(f"{_SIDE} × {_SIDE} rendered pixels", "Zéroe's VAE-GAN glyph vectors")

    def search(self, case: Case[LabelView]) -> Search[Proposal]:
        graphemes = GRAPHEME.finditer(case.text, *case.focus)
        lookalikes = cache(self._lookalikes)
        by_position = {match.start(): lookalikes(match.group()) for match in graphemes}
        options = {position: cosines for position, cosines in by_position.items() if cosines}
        if not options:
            raise NothingToEdit
        positions = np.array(list(options))
        for _ in range(self._settings.tries):
            selected = positions[case.rng.random(len(positions)) < self._settings.probability]
            kept = case.rng.permutation(selected)[: int(min(len(selected), case.victim.max_edits))]
            edits = [Edit(at, at + 1, _draw(options[at], case.rng)) for at in kept.tolist()]
            if edits and (yield from case.victim.fooling([apply_edits(case.text, edits)])):
                return edits
        return None

    def _lookalikes(self, character: str) -> dict[str, float]:
        """Map the character's nearest visible glyphs to their cosines with it."""
        if len(character) > 1 or not is_visible(character):
            return {}
        nearest = self._glyphs.nearest(character, self._settings.neighbours)
        return {
            c: cosine
            for c, cosine in nearest.items()
            if cosine > 0 and is_visible(c) and len(c) == 1
        }


def pixel_vectors(font: str | None) -> Vectors:
    """Render each glyph in the font, and use its pixels as its vector."""
    # `model_copy` skips validation, because the minimum canvas size applies only to ResNet50.
    canvas = {"font": font, "width": _SIDE, "height": _SIDE, "font_size": _FONT_SIZE}
    renderer = GlyphRenderer(GlyphSettings().model_copy(update=canvas))
    glyphs = renderer.symbols(_CODE_POINTS)
    ink = 1 - np.stack([renderer.draw(glyph).ravel() for glyph in glyphs]).astype(np.float32) / 255
    return Vectors(glyphs, ink)


@cache  # Only the bundled font is cached, since a user's font file may change.
def _default_vectors() -> Vectors:
    return pixel_vectors(None)


def _draw(cosines: dict[str, float], rng: np.random.Generator) -> str:
    """Draw one look-alike, with a probability proportional to its cosine."""
    weights = np.array(list(cosines.values()))
    return list(cosines)[rng.choice(len(weights), p=weights / weights.sum())]
