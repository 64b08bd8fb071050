"""The Universal Sentence Encoder, through tensorflow-hub."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subvert.errors import InputError, NotInstalled, first_line
from subvert.models.helper_models.names import USE, is_use
from subvert.scheduling.scheduler import Operation, Search, Tally
from subvert.storage.cache import cache_path

VERSION_4 = "https://tfhub.dev/google/universal-sentence-encoder/4"
_CACHE = "TFHUB_CACHE_DIR"
_REMEDY = (
    f"Download {VERSION_4}?tf-hub-format=compressed (a .tar.gz), and name its unpacked folder."
)


class UniversalEncoder:
    def __init__(self, name: str) -> None:
        """`name` is `use` for version 4, or a SavedModel folder."""
        if not is_use(name):
            raise InputError(f"{name} holds no saved_model.pb. {_REMEDY}")
        hub, self._tally = _tensorflow_hub(), Tally()
        folder = _downloaded(hub) if name.lower() == USE else name
        try:
            self._model = hub.load(folder)
            self._run(["A trial.", "Another."])
        except Exception as error:
            raise InputError(
                f"Cannot load USE from {folder}: {first_line(error)}\n{_REMEDY}"
            ) from error
        # Its batches are not padded, so every text counts as equally long.
        self._embed = Operation(self._run, lambda text: 8, self._tally)

    def vectors(self, texts: Sequence[str]) -> Search[list[NDArray[np.floating]]]:
        return (yield from self._embed(texts))

    def _run(self, texts: Sequence[str]) -> list[NDArray[np.floating]]:
        vectors = self._model(list(texts)).numpy()  # (texts, width)
        self._tally.forward += len(texts)
        return list(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))


def _tensorflow_hub() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # leaves memory for torch
    # Torch loads triton late, which crashes the process if TensorFlow 2.20 or 2.21 came first.
    with suppress(ImportError):
        import triton  # noqa: F401
    try:
        import tensorflow_hub
    except ImportError as error:
        raise NotInstalled(
            f"USE needs TensorFlow ({error}): in subvert's clone, pip install '.[use]'"
        ) from error
    return tensorflow_hub


def _downloaded(hub: Any) -> str:
    """Download version 4 into our cache. The library's default folder is local to one node."""
    folder = os.environ[_CACHE] = os.environ.get(_CACHE) or str(cache_path("tfhub", VERSION_4))
    try:
        return hub.resolve(VERSION_4)
    except Exception as error:
        raise InputError(
            f"Cannot download USE into {folder}: {first_line(error)}\n"
            f"Set {_CACHE} to a folder that you can write to, or that a run with a network has "
            f"filled. Or: {_REMEDY}"
        ) from error
