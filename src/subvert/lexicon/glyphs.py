"""Glyph vectors: ResNet50's pooled features of drawn text, cached by string in Parquet."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
import torch
from filelock import FileLock
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.torch import load_file
from scipy.spatial.distance import cdist

from subvert.errors import InputError, first_line
from subvert.identity.code import computed_path
from subvert.identity.files import file_digest
from subvert.lexicon.rendering import GlyphRenderer
from subvert.lexicon.settings import GlyphSettings
from subvert.models.hardware.torch_modes import full_precision
from subvert.models.inputs.subwords import Subwords
from subvert.storage import store
from subvert.storage.cache import digest, read_cached

KIND = "glyphs"
WIDTH = 2048
_BATCH = 32
_IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
_IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225])[:, None, None]
# Tokenizers cut a word at these, so a piece that holds one would not attach.
_WORD_BREAK = regex.compile(r"[\p{P}$+<=>^`|~]")


@dataclass(frozen=True)
class Glyphs:
    texts: list[str]
    vectors: NDArray[np.float32]  # (texts, WIDTH)

    def write(self, path: Path, settings: GlyphSettings) -> None:
        vectors = pa.FixedSizeListArray.from_arrays(self.vectors.reshape(-1), WIDTH)
        table = pa.table({"text": pa.array(self.texts, pa.string()), "vector": vectors})
        store.write_table(path, table, KIND, {"settings": settings.plain()})

    @classmethod
    def read(cls, paths: Iterable[Path], texts: Sequence[str]) -> "Glyphs":
        """Read the vectors of `texts`, in that order, from files that together hold them all."""
        table = pa.concat_tables(store.read_table(path, KIND) for path in paths)
        rows = pc.index_in(pa.array(texts, pa.string()), value_set=table["text"].combine_chunks())
        if rows.null_count:
            raise InputError("The glyph vectors were made for another tokenizer or font.")
        vectors = table["vector"].take(rows).combine_chunks().flatten().to_numpy()
        return cls(list(texts), vectors.reshape(-1, WIDTH))


def attachable_pieces(subwords: Subwords, settings: GlyphSettings) -> dict[str, int]:
    """Map each piece that can stand inside a word, and that the font can draw, to its id."""
    renderer = GlyphRenderer(settings)
    return {
        piece.text: piece_id
        for piece_id, piece in subwords.pieces.items()
        if not piece.starts_word
        and renderer.can_draw(piece.text)
        and not _WORD_BREAK.search(piece.text)
        and subwords.normalise(piece.text) == piece.text
    }


def cached_glyphs(texts: Sequence[str], settings: GlyphSettings, device: torch.device) -> Glyphs:
    """Embed only the strings that are not in the cache yet, so that tokenizers share the work."""
    renderer = GlyphRenderer(settings)
    weights = _weights_file(settings.weights)
    contents = {"font": renderer.font_digest, "weights": file_digest(weights)}
    folder = computed_path(KIND, __name__, settings.plain() | contents, device.type)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        parts = {
            path: set(table["text"].to_pylist())
            for path in sorted(folder.glob("*.parquet"))
            if (table := read_cached(path, KIND))
        }
        if missing := sorted(set(texts).difference(*parts.values())):
            path = folder / f"{digest(missing)}.parquet"
            Glyphs(missing, _embed(missing, renderer, weights, device)).write(path, settings)
            parts[path] = set(missing)
    return Glyphs.read([path for path, held in parts.items() if not held.isdisjoint(texts)], texts)


def _weights_file(name: str) -> Path:
    try:
        if Path(name).is_dir():
            return (Path(name) / "model.safetensors").resolve(strict=True)
        return Path(hf_hub_download(name, "model.safetensors"))
    except Exception as error:
        raise InputError(f"Cannot get ResNet50 weights from {name}: {first_line(error)}") from error


@torch.no_grad()
@full_precision()
def _embed(
    texts: Sequence[str], renderer: GlyphRenderer, weights: Path, device: torch.device
) -> NDArray[np.float32]:
    from torchvision.models import resnet50  # a slow import, which a warm cache never needs

    network = resnet50()
    try:
        network.load_state_dict(load_file(weights))
    except RuntimeError as error:
        raise InputError(f"{weights} does not hold torchvision's ResNet50.") from error
    network.fc = torch.nn.Identity()
    network.eval().to(device, memory_format=torch.channels_last)
    vectors = np.empty((len(texts), WIDTH), dtype=np.float32)
    for start in range(0, len(texts), _BATCH):
        grey = torch.from_numpy(np.stack([renderer.draw(t) for t in texts[start : start + _BATCH]]))
        images = (grey[:, None] / 255 - _IMAGENET_MEAN) / _IMAGENET_STD  # (batch, 3, height, width)
        features = network(images.to(device, memory_format=torch.channels_last))
        vectors[start : start + _BATCH] = features.cpu().numpy()
    return vectors


# ASCII, Latin-1, Latin Extended-A, Greek and Cyrillic
_BLOCKS = (range(0x21, 0x7F), range(0xC0, 0x180), range(0x386, 0x3CF), range(0x400, 0x460))


def lookalike_table(settings: GlyphSettings, count: int, device: torch.device) -> dict[str, str]:
    characters = GlyphRenderer(settings).symbols(chain(*_BLOCKS))
    vectors = cached_glyphs(characters, settings, device).vectors
    distances = cdist(vectors, vectors)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argsort(axis=1, kind="stable")[:, : min(count, len(characters) - 1)]
    return {
        c: "".join(characters[i] for i in row) for c, row in zip(characters, nearest, strict=True)
    }
