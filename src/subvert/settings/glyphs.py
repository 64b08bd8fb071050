"""How pieces are drawn and embedded."""

from pydantic import Field

from subvert.settings.base import Settings


class GlyphSettings(Settings):
    font: str | None = None  # a font file; None is Arimo, which has Helvetica's widths
    weights: str = "timm/resnet50.a1_in1k"  # hub id or folder with model.safetensors
    width: int = Field(96, ge=32, le=1024)
    height: int = Field(32, ge=32, le=1024)
    font_size: int = Field(22, ge=4, le=512)
