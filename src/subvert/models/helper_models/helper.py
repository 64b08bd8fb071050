"""A frozen encoder that an attack or a metric brings along."""

from collections.abc import Sequence
from typing import Any

import torch

from subvert.models.checkpoints import loading
from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.attention import make_padding_harmless
from subvert.models.inputs.padding import Batch
from subvert.models.inputs.subwords import Subwords, Tokens
from subvert.scheduling.scheduler import Operation, Tally


class HelperNetwork:
    def __init__(self, name: str, network: Any, runtime: Runtime, dtype: Any = None) -> None:
        self.tokenizer = loading.load_tokenizer(name)
        self.device = runtime.device
        self._tally = Tally()
        self._network = loading.freeze(network, runtime.device, dtype or runtime.exact_dtype)
        self.subwords = Subwords(self.tokenizer, loading.window_of(network.config, self.tokenizer))
        self._may_pad = make_padding_harmless(self._network)

    def operation(
        self, run: Any, length: Any = lambda tokens: len(tokens.ids)
    ) -> Operation[Any, Any]:
        return Operation(torch.no_grad()(run), length, self._tally, may_pad=self._may_pad)

    def forward(self, sequences: Sequence[Tokens]) -> Any:
        self._tally.forward += len(sequences)
        return self._network(**Batch.of(sequences, self.subwords, self.device).inputs())
