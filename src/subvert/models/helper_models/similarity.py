"""Sentence similarity: the cosine between mean-pooled states of an encoder such as MiniLM."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from subvert.models.checkpoints import loading
from subvert.models.hardware.runtime import Runtime
from subvert.models.helper_models.helper import HelperNetwork
from subvert.models.inputs.subwords import Tokens
from subvert.scheduling.scheduler import Search


class SentenceEncoder(HelperNetwork):
    def __init__(self, name: str, runtime: Runtime) -> None:
        super().__init__(name, loading.load_network(AutoModel, name)[0], runtime)
        self._embed = self.operation(self._run)

    def vectors(self, texts: Sequence[str]) -> Search[list[NDArray[np.floating]]]:
        return self._embed([encoding.tokens for encoding in self.subwords.encode(texts)])

    def _run(self, sequences: Sequence[Tokens]) -> list[NDArray[np.floating]]:
        rows = zip(self.forward(sequences).last_hidden_state.cpu(), sequences, strict=True)
        # Each row is summed by itself, since with padding the rounding would depend on the batch.
        pooled = torch.stack([row[: len(tokens.ids)].sum(0) for row, tokens in rows])
        return list(torch.nn.functional.normalize(pooled, dim=-1).numpy())
