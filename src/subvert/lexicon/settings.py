"""How pieces are drawn and embedded, and how settings name files of glyphs and words."""

from typing import Annotated

from pydantic import Field

from subvert.settings.base import Settings
from subvert.settings.resources import ModelName, Resource

FontFile = Annotated[str, Resource("file", "subvert.lexicon.drawing:check_font")]
VectorsFile = Annotated[str, Resource("file", "subvert.lexicon.vectors:Vectors.read")]


class GlyphSettings(Settings):
    font: FontFile | None = None  # None is Arimo, which has Helvetica's widths
    weights: ModelName = "timm/resnet50.a1_in1k"  # hub id or folder with model.safetensors
    width: int = Field(96, ge=32, le=1024)
    height: int = Field(32, ge=32, le=1024)
    font_size: int = Field(22, ge=4, le=512)
