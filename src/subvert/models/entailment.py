"""How surely one text follows from another, by a model trained for inference."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForSequenceClassification

from subvert.batching import Operation, Search, Tally
from subvert.errors import InputError, listing
from subvert.models import loading
from subvert.models.attention import make_padding_harmless
from subvert.models.padding import Batch
from subvert.models.runtime import Runtime
from subvert.models.subwords import Subwords, Tokens


def entailment_index(name: str) -> int:
    labels = loading.load_config(name).id2label
    for index, label in labels.items():
        if str(label).lower() == "entailment":
            return int(index)
    raise InputError(
        f"The meaning check needs a model with an `entailment` label, and {name} has "
        f"{listing(labels.values())}."
    )


class EntailmentModel:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self._index = entailment_index(name)
        tokenizer = loading.load_tokenizer(name)
        network, _ = loading.load_network(AutoModelForSequenceClassification, name)
        self._network = loading.freeze(network, runtime.device, runtime.exact_dtype)
        self._subwords = Subwords(tokenizer, loading.window_of(network.config, tokenizer))
        self._device, self._tally = runtime.device, Tally()
        may_pad = make_padding_harmless(self._network)
        self._judge = Operation(
            self._run, lambda tokens: len(tokens.ids), self._tally, may_pad=may_pad
        )

    def probabilities(self, pairs: Sequence[tuple[str, str]]) -> Search[list[float]]:
        """That each pair's second text follows from its first."""
        return (yield from self._judge([e.tokens for e in self._subwords.encode(pairs)]))

    @torch.no_grad()
    def _run(self, sequences: Sequence[Tokens]) -> list[float]:
        batch = Batch.of(sequences, self._subwords, self._device)
        logits = self._network(**batch.inputs()).logits  # (batch, labels)
        self._tally.forward += len(sequences)
        return logits.softmax(-1)[:, self._index].tolist()
