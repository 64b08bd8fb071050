"""Sentence similarity: the cosine between mean-pooled states of an encoder such as MiniLM."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from subvert.batching import Operation, Search, Tally
from subvert.models import loading
from subvert.models.attention import make_padding_harmless
from subvert.models.padding import Batch
from subvert.models.runtime import Runtime
from subvert.models.subwords import Subwords, Tokens


class SentenceEncoder:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self.name = name
        tokenizer = loading.load_tokenizer(name)
        network, _ = loading.load_network(AutoModel, name)
        self._network = loading.freeze(network, runtime.device, runtime.exact_dtype)
        self._subwords = Subwords(tokenizer, loading.window_of(network.config, tokenizer))
        self._device = runtime.device
        self._tally = Tally()
        may_pad = make_padding_harmless(self._network)
        self._embed = Operation(
            self._run, lambda tokens: len(tokens.ids), self._tally, may_pad=may_pad
        )

    def vectors(self, texts: Sequence[str]) -> Search[list[NDArray[np.floating]]]:
        """A unit vector for each text, so that a dot product is the similarity."""
        return (yield from self._embed([e.tokens for e in self._subwords.encode(texts)]))

    @torch.no_grad()
    def _run(self, sequences: Sequence[Tokens]) -> list[NDArray[np.floating]]:
        batch = Batch.of(sequences, self._subwords, self._device)
        states = self._network(**batch.inputs()).last_hidden_state  # (batch, length, width)
        self._tally.forward += len(sequences)
        if states.is_cpu:  # a sum over padding too would round by the batch
            rows = zip(states, sequences, strict=True)
            pooled = torch.stack([row[: len(tokens.ids)].sum(0) for row, tokens in rows])
        else:
            pooled = (states * batch.mask[..., None]).sum(1)
        return list(torch.nn.functional.normalize(pooled, dim=-1).cpu().numpy())
