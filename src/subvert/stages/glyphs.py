"""Embed one tokenizer's attachable pieces."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from subvert.lexicon.glyphs import attachable_pieces, cached_glyphs
from subvert.models import loading
from subvert.models.runtime import Runtime
from subvert.models.subwords import Subwords
from subvert.settings.glyphs import GlyphSettings
from subvert.settings.run import Hardware


def embed_glyphs(job: Mapping[str, Any], out: Path, hardware: Hardware) -> None:
    settings = GlyphSettings.parse(job["settings"])
    tokenizer = loading.load_tokenizer(job["tokenizer"])
    window = loading.window_of(loading.load_config(job["tokenizer"]), tokenizer)
    texts = list(attachable_pieces(Subwords(tokenizer, window), settings))
    device = Runtime.choose(hardware).device
    cached_glyphs(texts, settings, device).write(out, settings)
    print(f"{len(texts)} attachable pieces of {job['tokenizer']}")
