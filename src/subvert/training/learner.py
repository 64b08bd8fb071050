"""A network with its optimiser: one step on one batch, for every kind of head."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from subvert.errors import InputError
from subvert.models.card import ModelCard
from subvert.models.families import family_of
from subvert.models.library import inputs_for
from subvert.models.padding import Batch
from subvert.models.runtime import Runtime
from subvert.models.subwords import Subwords
from subvert.records import Example, split_labels
from subvert.tasks.classification import Head
from subvert.tasks.tagging.head import IGNORED
from subvert.training.dropout import FastDropout

_WEIGHT_DECAY = 0.01


class Diverged(InputError):
    def __init__(self) -> None:
        super().__init__("Training diverged. Lower the learning rate.")


class Learner:
    def __init__(self, network: Any, card: ModelCard, subwords: Subwords, runtime: Runtime) -> None:
        self.network = network.to(runtime.device).requires_grad_(True)
        self._card, self._subwords, self._runtime = card, subwords, runtime
        self._index = {label: position for position, label in enumerate(card.labels)}
        groups = [
            {"params": [p for p in network.parameters() if (p.ndim > 1) == decays]}
            | {"weight_decay": _WEIGHT_DECAY * decays}
            for decays in (True, False)
        ]
        self.optimiser = torch.optim.AdamW(groups, fused=True)

    def step(
        self,
        examples: Sequence[Example],
        rate: float,
        seed: int,
        weights: Sequence[float] | None = None,
    ) -> float:
        """Returns the loss: the mean over labels, or else the weighted sum over examples.

        Dropout follows `seed` alone, so a checkpoint needs no generator's state.
        """
        device = self._runtime.device
        self.network.train()
        with (
            torch.random.fork_rng([device] if device.type == "cuda" else []),
            FastDropout(seed) if device.type == "cpu" else nullcontext(),
        ):
            torch.manual_seed(seed)
            sums, counts = self._losses(examples)
        if weights is None:
            loss = sums.sum() / counts.sum().clamp(min=1)
        else:
            loss = (sums / counts.clamp(min=1)) @ sums.new_tensor(weights)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.step()
        self.optimiser.zero_grad()
        if not math.isfinite(value := loss.item()):
            raise Diverged
        return value

    def _losses(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """(examples,) twice: the sum of each one's losses, and their count."""
        card, device = self._card, self._runtime.device
        texts = [e.text if e.context is None else (e.context, e.text) for e in examples]
        encodings = self._subwords.encode(texts)
        batch = Batch.of([e.tokens for e in encodings], self._subwords, device)
        with (
            inputs_for(self.network, batch, card.head.per_token) as inputs,
            torch.autocast(device.type, torch.bfloat16, self._runtime.dtype == torch.bfloat16),
        ):
            logits = self.network(**inputs).logits.float()
        if card.cut is not None:
            wanted = [[name in split_labels(e.label) for name in card.labels[1:]] for e in examples]
            each = functional.binary_cross_entropy_with_logits(
                logits, logits.new_tensor(wanted), reduction="none"
            )
            return each.sum(1), torch.ones_like(each).sum(1)
        logits = logits.view(len(logits), -1, logits.shape[-1])  # (examples, positions, labels)
        pairs = zip(examples, encodings, strict=True)
        rows = [torch.tensor(card.head.wanted(*pair, self._index)) for pair in pairs]
        labels = pad_sequence(rows, True, IGNORED).to(device)  # (examples, positions)
        each = functional.cross_entropy(logits.transpose(1, 2), labels, reduction="none")
        return each.sum(1), (labels != IGNORED).sum(1)


def usual_learning_rate(config: Any, head: Head) -> float:
    """Narrow models need larger steps."""
    narrowness = min(4.0, (768 / config.get_text_config().hidden_size) ** 2)
    return family_of(config).learning_rate * narrowness * head.rate_factor


def characters_in(example: Example) -> int:
    return len(example.text) + len(example.context or "")
