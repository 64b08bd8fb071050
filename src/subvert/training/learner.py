"""A network with its optimiser: one step on one batch, for every kind of head."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from subvert.errors import InputError
from subvert.models.checkpoints.card import ModelCard
from subvert.models.families import family_of
from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.library import inputs_for
from subvert.models.inputs.padding import Batch
from subvert.models.inputs.subwords import Encoding, Subwords
from subvert.models.victims.classifier import Classifier
from subvert.records import Example, split_labels
from subvert.tasks.classification import Head
from subvert.tasks.goal import ALWAYS
from subvert.training.dropout import FastDropout

_WEIGHT_DECAY = 0.01
_TOKENS_WORTH_A_PASS = 512  # of padding. A pass of its own has a fixed cost, above all backward


class Diverged(InputError):
    def __init__(self) -> None:
        super().__init__("Training diverged. Lower the learning rate.")


class Answered(NamedTuple):
    """A batch's outputs, with one *answer* for each thing that has a label.

    A classified text has one answer, a tagged row one for each token, and a multi-label text one
    for each label.
    """

    log_chances: Tensor  # (examples, answers, outputs)
    wanted: Tensor  # (examples, answers): the index of the right output
    is_read: Tensor  # (examples, answers): false for padding, and for a token with no piece
    states: Tensor | None  # (examples, width)

    def part(self, rows: slice | list[int]) -> "Answered":
        states = None if self.states is None else self.states[rows]
        return Answered(self.log_chances[rows], self.wanted[rows], self.is_read[rows], states)

    def label_loss(self, weights: Sequence[float] | None = None) -> Tensor:
        """Average the loss over all answers, or give each example one of the `weights`."""
        each = -self.log_chances.take_along_dim(self.wanted[..., None], 2)[..., 0]
        sums, counts = (each * self.is_read).sum(1), self.is_read.sum(1)
        if weights is None:
            return sums.sum() / counts.sum().clamp(min=1)
        return (sums / counts.clamp(min=1)) @ sums.new_tensor(weights)


class Learner:
    def __init__(
        self,
        network: Any,
        card: ModelCard,
        subwords: Subwords,
        runtime: Runtime,
        embedding_rate: float = 1.0,
    ) -> None:
        """`embedding_rate` multiplies the learning rate of the pieces' embeddings."""
        self.network = network.to(runtime.device).requires_grad_(True)
        self._card, self._subwords, self._runtime = card, subwords, runtime
        self._index = {label: position for position, label in enumerate(card.labels)}
        embeddings = network.get_input_embeddings().weight
        others = [weight for weight in network.parameters() if weight is not embeddings]
        groups = [
            {"params": weights, "weight_decay": decay, "rate_factor": factor}
            for weights, decay, factor in (
                ([embeddings], _WEIGHT_DECAY, embedding_rate),
                ([weight for weight in others if weight.ndim > 1], _WEIGHT_DECAY, 1.0),
                ([weight for weight in others if weight.ndim <= 1], 0.0, 1.0),
            )
        ]
        self.optimiser = torch.optim.AdamW(groups, fused=True)

    def step(self, examples: Sequence[Example], rate: float, seed: int) -> float:
        """Take one step, and return its loss, which is the mean over the labels."""
        return self.update(self.answer(examples, seed).label_loss(), rate)

    def answer(self, examples: Sequence[Example], seed: int, with_states: bool = False) -> Answered:
        """Run the network in training mode.

        Dropout depends on `seed` alone, so a checkpoint needs no random generator's state.
        """
        device, encodings = self._runtime.device, self._encoded(examples)
        self.network.train()
        with (
            torch.random.fork_rng([device] if device.type == "cuda" else []),
            FastDropout(seed) if device.type == "cpu" else nullcontext(),
        ):
            torch.manual_seed(seed)
            logits, states = self._outputs(self.network, encodings, with_states)
        if decision := self._card.decision:  # each judged label is a question of no or yes
            logits = decision.log_odds(logits)
            held = [
                [name == e.label or name in split_labels(e.label) for name in decision.judged]
                for e in examples
            ]
            wanted = torch.tensor(held, device=device).long()
            log_chances = functional.logsigmoid(torch.stack([-logits, logits], -1))
            is_rated = [[name not in e.unrated for name in decision.judged] for e in examples]
            return Answered(log_chances, wanted, wanted.new_tensor(is_rated).bool(), states)
        logits = logits.view(len(logits), -1, logits.shape[-1])  # (examples, positions, labels)
        answers = (
            torch.tensor(self._card.head.wanted(e, each.offsets, self._index)).view(-1, 2).long()
            for e, each in zip(examples, encodings, strict=True)
        )
        places, wanted = pad_sequence(list(answers), True, ALWAYS).to(device).unbind(-1)
        read = logits.take_along_dim(places.clamp(min=0)[..., None], 1)
        return Answered(read.log_softmax(-1), wanted.clamp(min=0), places != ALWAYS, states)

    @torch.no_grad()
    def states_of(self, other: Classifier, examples: Sequence[Example]) -> Tensor:
        """Compute another network's mean last hidden states: (examples, width)."""
        return cast(Tensor, self._outputs(other.network, self._encoded(examples), True)[1])

    def update(self, loss: Tensor, rate: float) -> float:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["rate_factor"]
        self.optimiser.step()
        self.optimiser.zero_grad()
        if not math.isfinite(value := loss.item()):
            raise Diverged
        return value

    @torch.no_grad()
    def update_average(self, share: float) -> None:
        """Move the running mean of the weights by `share` towards the current weights.

        The mean is kept in the optimiser's state, so that a checkpoint saves it.
        """
        for weight, state in self.optimiser.state.items():
            if "average" not in state:
                state["average"] = weight.clone()
            state["average"].lerp_(weight, share)

    @torch.no_grad()
    def take_average(self) -> None:
        for weight, state in self.optimiser.state.items():
            weight.copy_(state["average"])

    def _encoded(self, examples: Sequence[Example]) -> list[Encoding]:
        texts = [e.text if e.context is None else (e.context, e.text) for e in examples]
        return self._subwords.encode(texts)

    def _outputs(
        self, network: Any, encodings: Sequence[Encoding], with_states: bool
    ) -> tuple[Tensor, Tensor | None]:
        """Return the logits, and each text's mean last hidden state if the network gives one."""
        tokens, device = [encoding.tokens for encoding in encodings], self._runtime.device
        # Without groups, all texts would be padded to a disguised one of four times their length.
        groups = [list(range(len(tokens)))]
        if device.type == "cpu" and not self._card.head.per_token:
            groups = _of_similar_length([len(each.ids) for each in tokens])
        batches = (Batch.of([tokens[at] for at in own], self._subwords, device) for own in groups)
        logits, states = zip(*(self._pass(network, b, with_states) for b in batches), strict=True)
        order = np.argsort(np.concatenate(groups))
        has_states = all(each is not None for each in states)
        return torch.cat(logits)[order], torch.cat(states)[order] if has_states else None

    def _pass(self, network: Any, batch: Batch, with_states: bool) -> tuple[Tensor, Tensor | None]:
        is_low, more = self._runtime.dtype == torch.bfloat16, {"output_hidden_states": True}
        with (
            inputs_for(network, batch, self._card.head.per_token) as inputs,
            torch.autocast(self._runtime.device.type, torch.bfloat16, is_low),
        ):
            output = network(**inputs, **(more if with_states else {}))
        # An encoder-decoder, such as BART, has no such field, and Funnel's states are pooled.
        states = getattr(output, "hidden_states", None) if with_states else None
        if not states or states[-1].shape[:2] != batch.mask.shape:
            return output.logits.float(), None
        real = batch.mask[..., None]
        return output.logits.float(), (states[-1] * real).sum(1) / real.sum(1)


def _of_similar_length(lengths: Sequence[int]) -> list[list[int]]:
    """Split the positions into groups, wherever that saves enough padding."""
    shortest_first = np.argsort(lengths, kind="stable")
    ordered = np.sort(lengths)
    savings = np.arange(1, len(ordered) + 1) * (ordered[-1] - ordered)  # by a cut after each
    if savings.max() < _TOKENS_WORTH_A_PASS:
        return [list(range(len(lengths)))]
    parts = np.split(shortest_first, [savings.argmax() + 1])
    return [
        part[group].tolist()
        for part in parts
        for group in _of_similar_length([lengths[at] for at in part])
    ]


def usual_learning_rate(config: Any, head: Head) -> float:
    """Choose the default learning rate, which is higher for a narrow model."""
    narrowness = min(4.0, (768 / config.get_text_config().hidden_size) ** 2)
    return family_of(config).learning_rate * narrowness * head.rate_factor


def characters_in(example: Example) -> int:
    return len(example.text) + len(example.context or "")
