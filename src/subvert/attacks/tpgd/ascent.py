"""PGD at the proxy's first layer, decoded from an inner layer at every step."""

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
from subvert.errors import InputError
from subvert.models.classifier import Classifier
from subvert.models.padding import Batch
from subvert.models.subwords import Tokens
from subvert.records import Edit
from subvert.scheduling.scheduler import Search

_STEPS_AT_ONCE = 2  # few, since a restart often ends early and its remaining steps are waste
_USUAL_LENGTH = 20  # pieces


@dataclass(frozen=True)
class Restart:
    """One restart."""

    layout: EditableText
    tokens: Tokens  # with one of them masked
    label: int
    layer: int
    perturbation: Tensor  # (length, width)
    seed: int
    step: int = 0


class AscentSteps(NamedTuple):
    restart: Restart
    decoded: list[list[int]]  # (steps, editable positions)
    norms: list[float]  # (steps,), of the perturbation


class Advanced(NamedTuple):
    restart: Restart | None  # None once it is over
    candidates: list[list[Edit]]  # decoded at each step


class Ascent:
    def __init__(self, proxy: Classifier, head: nn.Module, settings: TpgdSettings) -> None:
        self._proxy, self._head, self._settings = proxy, head, settings
        self._embedding_layer = proxy.search_network.base_model.embeddings
        self._in_attention = settings.perturb == "attention"
        if self._in_attention and proxy.layered is None:
            raise InputError(f"{proxy.name} has layers of its own. Set tpgd.perturb=embeddings.")
        self.decoder = Decoder(
            proxy.subwords, len(proxy.embeddings), proxy.runtime.device, PROTECTED[settings.protect]
        )
        self._advance = proxy.operation(self._run, lambda restart: len(restart.tokens.ids))

    def start(
        self, layout: EditableText, label: int, layer: int, rng: np.random.Generator
    ) -> Restart:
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
        return Restart(layout, Tokens(ids, tokens.type_ids), label, layer, perturbation, seed)

    def advance(self, restarts: Sequence[Restart]) -> Search[list[Advanced]]:
        """For each, a few more steps."""
        found = yield from self._advance(restarts)
        return [
            self._decoded(restart, steps) for restart, steps in zip(restarts, found, strict=True)
        ]

    def _decoded(self, restart: Restart, steps: AscentSteps) -> Advanced:
        settings = self._settings
        outside = [settings.radius is not None and norm > settings.radius for norm in steps.norms]
        usable = min([*outside, True].index(True), settings.steps - restart.step)
        edits = [self.decoder.edits(restart.layout, ids) for ids in steps.decoded[:usable]]
        over = any(outside) or steps.restart.step >= settings.steps
        return Advanced(None if over else steps.restart, edits)

    @torch.enable_grad()
    def _run(self, restarts: Sequence[Restart]) -> list[AscentSteps]:
        settings, proxy = self._settings, self._proxy
        batch = proxy.pad([restart.tokens for restart in restarts])
        originals = proxy.pad([restart.layout.encoding.tokens for restart in restarts]).ids
        on_host = pad_sequence([torch.tensor(c.layout.kinds) for c in restarts], True, FROZEN)
        kinds = on_host.to(batch.ids.device)
        editable = kinds != FROZEN  # (batch, length)
        rows, columns = (on_host != FROZEN).nonzero().to(kinds.device).unbind(1)
        labels = batch.ids.new_tensor([restart.label for restart in restarts])
        layers = sorted({restart.layer for restart in restarts})  # several only in the pilot run
        own_layer = batch.ids.new_tensor([layers.index(restart.layer) for restart in restarts])[
            rows
        ]
        delta = pad_sequence([c.perturbation for c in restarts], True)  # (batch, length, width)
        # The authors divide a text's whole length by their data set's mean of editable pieces.
        lengths = (batch.mask if settings.mean_length else editable).sum(1).to(delta.dtype)
        sizes = settings.step_size * lengths / (settings.mean_length or _USUAL_LENGTH)

        decoded, norms = [], []
        for step in range(_STEPS_AT_ONCE):
            delta.requires_grad_()
            output = self._forward(batch, delta)
            states = torch.stack([output.hidden_states[layer] for layer in layers])
            read = states[own_layer, rows, columns].to(proxy.runtime.dtype)  # (tokens, width)
            token_logits = self._head(read).to(delta.dtype)
            objective = losses.objective(
                losses.task_loss(proxy.label_logits(output.logits).to(delta.dtype), labels),
                losses.reconstruction_loss(token_logits, originals, rows, columns),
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

        by_restart = torch.stack(decoded).cpu().split((on_host != FROZEN).sum(1).tolist(), dim=1)
        return [
            AscentSteps(
                replace(
                    restart,
                    perturbation=delta[row, : len(restart.perturbation)],
                    step=restart.step + _STEPS_AT_ONCE,
                ),
                by_restart[row].tolist(),
                own_norms,
            )
            for row, (restart, own_norms) in enumerate(
                zip(restarts, torch.stack(norms, dim=1).tolist(), strict=True)
            )
        ]

    def _forward(self, batch: Batch, delta: Tensor) -> Any:
        if self._in_attention:
            return self._proxy.forward(batch, output_hidden_states=True, into_attention=delta)
        with self._embedding_layer.register_forward_hook(
            lambda module, inputs, output: output + delta.to(output.dtype)
        ):
            return self._proxy.forward(batch, output_hidden_states=True)


def _gaussian(restart: Restart, step: int) -> Tensor:
    like = restart.perturbation
    generator = torch.Generator(like.device).manual_seed(restart.seed + restart.step + step)
    return torch.randn(like.shape, generator=generator, device=like.device, dtype=like.dtype)
