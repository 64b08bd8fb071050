"""Choose a sentence encoder by name. Neither torch nor TensorFlow loads until one is needed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from subvert.models.helper_models.names import is_use
from subvert.models.helper_models.universal_encoder import UniversalEncoder
from subvert.scheduling.scheduler import Search

if TYPE_CHECKING:
    from subvert.models.hardware.runtime import Runtime


class Encoder(Protocol):
    def vectors(self, texts: Sequence[str]) -> Search[list[NDArray[np.floating]]]:
        """Encode each text as a unit vector, so that a dot product is the similarity."""


def load_encoder(name: str, runtime: "Runtime") -> Encoder:
    if is_use(name):
        return UniversalEncoder(name)
    from subvert.models.helper_models.similarity import SentenceEncoder

    return SentenceEncoder(name, runtime)


def check_encoder(name: str) -> object:
    from subvert.models.checkpoints.loading import check_model

    return UniversalEncoder(name) if is_use(name) else check_model(name)
