"""Measure perplexity under a causal language model such as GPT-2."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from subvert.models.checkpoints import loading
from subvert.models.hardware.linear import reroute_linear_layers
from subvert.models.hardware.runtime import Runtime
from subvert.scheduling.scheduler import Operation, Search, Tally


def load_causal_network(name: str) -> Any:
    """Load a causal LM, with GPT-2's `Conv1D` and GELU replaced by torch's quicker layers."""
    network, _ = loading.load_network(AutoModelForCausalLM, name)
    for path, module in list(network.named_modules()):
        if isinstance(module, Conv1D):
            linear = torch.nn.Linear(module.nx, module.nf, device="meta")
            linear.weight = torch.nn.Parameter(module.weight.T.contiguous())
            linear.bias = module.bias
            network.set_submodule(path, linear)
        elif isinstance(module, NewGELUActivation):
            network.set_submodule(path, torch.nn.GELU("tanh"))
    reroute_linear_layers(network)
    return network


class LanguageModel:
    def __init__(self, name: str, runtime: Runtime, start_token: bool = True) -> None:
        self._tokenizer = loading.load_tokenizer(name)
        self._start = [self._tokenizer.bos_token_id] if start_token else []
        network = load_causal_network(name)
        self._network = loading.freeze(network, runtime.device, runtime.exact_dtype)
        self._window = loading.window_of(network.config, self._tokenizer)
        self._device = runtime.device
        self._loss: Operation[list[int], float] = Operation(self._run, len, Tally())

    def perplexity(self, text: str) -> Search[float | None]:
        """Measure a text's perplexity. Return None if it has no token to score.

        Each token is scored once, given those before it. A long text is read in consecutive
        windows.
        """
        ids = self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
        sequence = [*self._start, *ids]
        if (scored := len(sequence) - 1) < 1:
            return None
        starts = range(0, scored, self._window - 1)
        losses = yield from self._loss([sequence[s : s + self._window] for s in starts])
        return math.exp(sum(losses) / scored)

    @torch.no_grad()
    def _run(self, windows: Sequence[list[int]]) -> list[float]:
        """Sum the negative log-likelihood of each window's tokens after the first."""
        rows = [torch.tensor(window, device=self._device) for window in windows]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)  # (batch, length)
        # Padding follows the text, so causal attention never sees it.
        logits = self._network(input_ids=ids, use_cache=False).logits
        loss = torch.nn.functional.cross_entropy
        return [
            loss(logits[index, : len(row) - 1], row[1:], reduction="sum").item()
            for index, row in enumerate(rows)
        ]
