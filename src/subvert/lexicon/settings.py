"""How pieces are drawn and embedded, and how settings name files of glyphs and words."""

from typing import Annotated

from subvert.settings.base import Settings, option
from subvert.settings.resources import ModelName, Resource

FontFile = Annotated[str, Resource("file", "subvert.lexicon.rendering:check_font")]
VectorsFile = Annotated[str, Resource("file", "subvert.lexicon.vectors:Vectors.read")]


class GlyphSettings(Settings):
    font: FontFile | None = option(
        None, "A font file, in place of Arimo, which has Helvetica's widths."
    )
    weights: ModelName = option(
        "timm/resnet50.a1_in1k", "The weights of ResNet50, as a hub id or a folder."
    )
    width: int = option(96, "The image's width in pixels.", ge=32, le=1024)
    height: int = option(32, "The image's height in pixels.", ge=32, le=1024)
    font_size: int = option(22, "The size of the font.", ge=4, le=512)
