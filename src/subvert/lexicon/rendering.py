"""Draw pieces of text as small images."""

import hashlib
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import fontpkg
import numpy as np
from fontTools.ttLib import TTFont, TTLibError
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from subvert.errors import InputError, first_line
from subvert.lexicon.settings import GlyphSettings

_MARGIN = 2
_RIGHT_TO_LEFT = ("R", "AL", "AN")


class GlyphRenderer:
    def __init__(self, settings: GlyphSettings) -> None:
        path = Path(settings.font or fontpkg.path("Arimo"))
        try:
            with TTFont(path, fontNumber=0) as font:
                self._code_points = set(font.getBestCmap())
            # The basic engine gives the same pixels whether or not libraqm is installed.
            self._font = ImageFont.truetype(
                path, settings.font_size, layout_engine=ImageFont.Layout.BASIC
            )
        except (OSError, TTLibError) as error:
            raise InputError(f"Cannot read the font {path}: {first_line(error)}") from error
        self.font_digest = hashlib.sha256(path.read_bytes()).hexdigest()
        self._size = (settings.width, settings.height)

    def can_draw(self, text: str) -> bool:
        """Tell whether the font has each glyph, and none is a mark or runs right to left.

        Missing glyphs all draw as the same box, and the others would move their neighbours.
        """
        return bool(text) and all(
            ord(character) in self._code_points
            and unicodedata.category(character)[0] not in "CMZ"
            and unicodedata.bidirectional(character) not in _RIGHT_TO_LEFT
            for character in text
        )

    def symbols(self, code_points: Iterable[int]) -> list[str]:
        """List the characters that can be drawn, and are ASCII, letters or digits."""
        drawable = filter(self.can_draw, map(chr, code_points))
        return [c for c in drawable if c.isascii() or unicodedata.category(c)[0] in "LN"]

    def draw(self, text: str) -> NDArray[np.uint8]:
        """Draw black on white, as (height, width). Text that is too wide is squeezed to fit."""
        width, height = self._size
        needed = int(self._font.getlength(text)) + 2 * _MARGIN
        image = Image.new("L", (max(width, needed), height), color=255)
        ImageDraw.Draw(image).text((_MARGIN, height / 2), text, 0, self._font, anchor="lm")
        return np.asarray(image.resize(self._size))


def check_font(path: str) -> None:
    GlyphRenderer(GlyphSettings(font=path))
