"""The Universal Sentence Encoder, through tensorflow-hub."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from subvert.batching import Operation, Search, Tally
from subvert.errors import InputError, first_line
from subvert.settings.encoders import USE, is_use

VERSION_4 = "https://tfhub.dev/google/universal-sentence-encoder/4"
_REMEDY = "Download version 4 of the Universal Sentence Encoder, and name its unpacked folder."


class UniversalEncoder:
    def __init__(self, name: str) -> None:
        """`name` is `use` for version 4, or a SavedModel folder."""
        if not is_use(name):
            raise InputError(f"{name} holds no saved_model.pb. {_REMEDY}")
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # leaves memory for torch
        try:
            import tensorflow_hub
        except ImportError as error:
            raise InputError(
                "USE needs TensorFlow: in subvert's clone, pip install '.[use]'"
            ) from error
        self._tally = Tally()
        try:
            self._model = tensorflow_hub.load(VERSION_4 if name.lower() == USE else name)
            self._run(["A trial.", "Another."])
        except Exception as error:
            raise InputError(f"Cannot load USE ({name}): {first_line(error)}\n{_REMEDY}") from error
        # Its batches are not padded, so every text counts as equally long.
        self._embed = Operation(self._run, lambda text: 8, self._tally)

    def vectors(self, texts: Sequence[str]) -> Search[list[NDArray[np.floating]]]:
        return (yield from self._embed(texts))

    def _run(self, texts: Sequence[str]) -> list[NDArray[np.floating]]:
        vectors = self._model(list(texts)).numpy()  # (texts, width)
        self._tally.forward += len(texts)
        return list(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))
