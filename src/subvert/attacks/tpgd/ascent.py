"""Run gradient ascent on a perturbation of the proxy's input, and decode a text at each step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from subvert.attacks.tpgd import losses
from subvert.attacks.tpgd.decoding import FROZEN, PROTECTED, Decoder, EditableText
from subvert.attacks.tpgd.description import TpgdSettings
from subvert.attacks.tpgd.dropout import AttentionDropout
from subvert.errors import InputError
from subvert.models.inputs.padding import Batch
from subvert.models.inputs.subwords import Tokens
from subvert.models.victims.classifier import Classifier
from subvert.records import Edit
from subvert.scheduling.scheduler import Search

# Kept small, because a restart often ends early and any further steps are wasted.
_STEPS_AT_ONCE = 2
_USUAL_LENGTH = 20  # The length in pieces that scales a step when `mean_length` is not set.


@dataclass(frozen=True)
class Restart:
    """Holds the state of one restart: an ascent from a fresh random perturbation."""

    layout: EditableText
    tokens: Tokens  # the text's tokens, with one masked if `random_masking` is on
    label: int
    layer: int
    perturbation: Tensor  # (length, width)
    value_scales: Tensor | None  # (length, layers, heads): this restart's attention dropout
    seed: int
    step: int = 0


class AscentSteps(NamedTuple):
    restart: Restart
    decoded: list[list[int]]  # (steps, editable positions)
    norms: list[float]  # (steps,): the norm of the perturbation


class Advanced(NamedTuple):
    restart: Restart | None  # None once the restart has ended
    candidates: list[list[Edit]]  # the edits that were decoded at each step


class Ascent:
    def __init__(self, proxy: Classifier, head: nn.Module, settings: TpgdSettings) -> None:
        self._proxy, self._head, self._settings = proxy, head, settings
        self._embedding_layer = proxy.search_network.base_model.embeddings
        self._in_attention = settings.perturb == "attention"
        if self._in_attention and proxy.layered is None:
            raise InputError(
                f"subvert cannot perturb the attention inside the layers of {proxy.name}. "
                "Set tpgd.perturb=embeddings."
            )
        self.decoder = Decoder(
            proxy.subwords, len(proxy.embeddings), proxy.runtime.device, PROTECTED[settings.protect]
        )
        self._advance = proxy.operation(self._run, lambda restart: len(restart.tokens.ids))

    def start(
        self, layout: EditableText, label: int, layer: int, rng: np.random.Generator
    ) -> Restart:
        """Begin a restart: draw its starting noise and, with `random_masking`, mask one token."""
        tokens = layout.encoding.tokens
        ids = list(tokens.ids)
        if self._settings.random_masking and self._proxy.subwords.mask_id is not None:
            ids[rng.choice(layout.editable)] = self._proxy.subwords.mask_id
        widths = self._proxy.embeddings.shape[1], self._proxy.network.config.hidden_size
        shape = (len(ids), widths[self._in_attention])
        divisor = np.prod(shape) ** (1 if self._settings.noise_divisor == "size" else 0.5)
        noise = rng.uniform(-1, 1, shape) * self._settings.start_noise / divisor
        noise[np.equal(layout.kinds, FROZEN)] = 0
        perturbation = self._proxy.embeddings.new_tensor(noise)
        seed = int(rng.integers(2**31))
        scales = None
        if self._in_attention and (rate := self._settings.attention_dropout):
            config = self._proxy.network.config
            kept = (
                rng.random((len(ids), config.num_hidden_layers, config.num_attention_heads)) >= rate
            )
            scales = perturbation.new_tensor(kept / (1 - rate))
        masked = Tokens(ids, tokens.type_ids)
        return Restart(layout, masked, label, layer, perturbation, scales, seed)

    def advance(self, restarts: Sequence[Restart]) -> Search[list[Advanced]]:
        """Take a few more steps of each restart, and return the edits decoded along the way."""
        results = yield from self._advance(restarts)
        return [
            self._decoded(restart, steps) for restart, steps in zip(restarts, results, strict=True)
        ]

    def _decoded(self, restart: Restart, steps: AscentSteps) -> Advanced:
        """Turn decoded pieces into edits, dropping steps past the radius or the step limit."""
        settings = self._settings
        outside = [settings.radius is not None and norm > settings.radius for norm in steps.norms]
        usable = min([*outside, True].index(True), settings.steps - restart.step)
        edits = [self.decoder.edits(restart.layout, ids) for ids in steps.decoded[:usable]]
        over = any(outside) or steps.restart.step >= settings.steps
        return Advanced(None if over else steps.restart, edits)

    @torch.enable_grad()
    def _run(self, restarts: Sequence[Restart]) -> list[AscentSteps]:
        """Take `_STEPS_AT_ONCE` steps of all the restarts in one batch."""
        settings, proxy = self._settings, self._proxy
        batch = proxy.pad([restart.tokens for restart in restarts])
        asks_for_mask, targets = settings.reconstruct == "masked", batch.ids
        if not asks_for_mask:
            targets = proxy.pad([restart.layout.encoding.tokens for restart in restarts]).ids
        host_kinds = pad_sequence([torch.tensor(r.layout.kinds) for r in restarts], True, FROZEN)
        kinds = host_kinds.to(batch.ids.device)
        editable = kinds != FROZEN  # (batch, length)
        rows, columns = (host_kinds != FROZEN).nonzero().to(kinds.device).unbind(1)
        labels = batch.ids.new_tensor([restart.label for restart in restarts])
        layers = sorted({restart.layer for restart in restarts})  # several only in the pilot run
        layer_index = batch.ids.new_tensor([layers.index(restart.layer) for restart in restarts])[
            rows
        ]
        delta = pad_sequence([r.perturbation for r in restarts], True)  # (batch, length, width)
        # The authors scale a step by the text's whole length over the data set's mean number of
        # editable pieces.
        lengths = (batch.mask if settings.mean_length else editable).sum(1).to(delta.dtype)
        sizes = settings.step_size * lengths / (settings.mean_length or _USUAL_LENGTH)

        scales = [r.value_scales for r in restarts if r.value_scales is not None]
        dropout = AttentionDropout(pad_sequence(scales, True)) if scales else None

        decoded, norms = [], []
        for step in range(_STEPS_AT_ONCE):
            delta.requires_grad_()
            output = self._forward(batch, delta, layers, dropout)
            states = torch.stack([output.hidden_states[layer] for layer in layers])
            hidden = states[layer_index, rows, columns].to(proxy.runtime.dtype)  # (tokens, width)
            token_logits = self._head(hidden).to(delta.dtype)
            if asks_for_mask:
                # The mask's logit is held at 0 but keeps its gradient. So the loss is never met,
                # and each step turns the masked position away from its likeliest word.
                token_logits.detach().masked_fill_(self.decoder.unwritten, 0)
            objective = losses.objective(
                losses.task_loss(proxy.label_logits(output.logits).to(delta.dtype), labels),
                losses.reconstruction_loss(token_logits, targets, rows, columns),
                settings.beta,
            )
            (gradient,) = torch.autograd.grad(objective.sum(), delta)
            delta = delta.detach()
            decoded.append(self.decoder.likeliest(token_logits.detach(), kinds[rows, columns]))
            norms.append(losses.frobenius(delta))
            if settings.direction == "random":
                gradient = pad_sequence([_gaussian(restart, step) for restart in restarts], True)
            gradient = gradient * editable[..., None]
            delta = delta + losses.ascent_step(gradient, sizes)

        by_restart = torch.stack(decoded).cpu().split((host_kinds != FROZEN).sum(1).tolist(), dim=1)
        return [
            AscentSteps(
                replace(
                    restart,
                    perturbation=delta[row, : len(restart.perturbation)],
                    step=restart.step + _STEPS_AT_ONCE,
                ),
                by_restart[row].tolist(),
                restart_norms,
            )
            for row, (restart, restart_norms) in enumerate(
                zip(restarts, torch.stack(norms, dim=1).tolist(), strict=True)
            )
        ]

    def _forward(
        self, batch: Batch, delta: Tensor, layers: list[int], dropout: AttentionDropout | None
    ) -> Any:
        if self._in_attention:
            return self._proxy.forward(
                batch, output_hidden_states=layers, into_attention=delta, watcher=dropout
            )
        with self._embedding_layer.register_forward_hook(
            lambda module, inputs, output: output + delta.to(output.dtype)
        ):
            return self._proxy.forward(batch, output_hidden_states=layers)


def _gaussian(restart: Restart, step: int) -> Tensor:
    """Draw a random direction to use in place of the gradient, for the ablation."""
    like = restart.perturbation
    generator = torch.Generator(like.device).manual_seed(restart.seed + restart.step + step)
    return torch.randn(like.shape, generator=generator, device=like.device, dtype=like.dtype)
