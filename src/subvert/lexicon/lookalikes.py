"""For each character, the characters whose glyph vectors lie nearest."""

from itertools import chain

import numpy as np
import torch
from scipy.spatial.distance import cdist

from subvert.lexicon.drawing import Pen
from subvert.lexicon.glyphs import cached_glyphs
from subvert.settings.glyphs import GlyphSettings

# ASCII, Latin-1, Latin Extended-A, Greek and Cyrillic
_BLOCKS = (range(0x21, 0x7F), range(0xC0, 0x180), range(0x386, 0x3CF), range(0x400, 0x460))


def lookalike_table(settings: GlyphSettings, count: int, device: torch.device) -> dict[str, str]:
    characters = Pen(settings).symbols(chain(*_BLOCKS))
    vectors = cached_glyphs(characters, settings, device).vectors
    distances = cdist(vectors, vectors)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argsort(axis=1, kind="stable")[:, : min(count, len(characters) - 1)]
    return {
        c: "".join(characters[i] for i in row) for c, row in zip(characters, nearest, strict=True)
    }
