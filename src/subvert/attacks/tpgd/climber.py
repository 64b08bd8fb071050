"""PGD on the proxy's embedding output, decoded from an inner layer at every step."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from subvert.attacks.tpgd import losses
from subvert.attacks.tpgd.decoding import FROZEN, Decoder, Layout
from subvert.batching import Search
from subvert.models.classifier import Classifier
from subvert.models.subwords import Tokens
from subvert.records import Edit
from subvert.settings.tpgd import TpgdSettings

_STEPS_AT_ONCE = 2  # few, since a restart often ends early and its remaining steps are waste


@dataclass(frozen=True)
class Climb:
    """One restart."""

    layout: Layout
    tokens: Tokens  # with one of them masked
    label: int
    layer: int
    perturbation: Tensor  # (length, width)
    seed: int
    step: int = 0


class Stretch(NamedTuple):
    climb: Climb
    decoded: list[list[int]]  # (steps, editable positions)
    norms: list[float]  # (steps,), of the perturbation


class Climber:
    def __init__(self, proxy: Classifier, head: nn.Module, settings: TpgdSettings) -> None:
        self._proxy, self._head, self._settings = proxy, head, settings
        self._embedding_layer = proxy.search_network.base_model.embeddings
        self.decoder = Decoder(proxy.subwords, len(proxy.embeddings), proxy.runtime.device)
        self._advance = proxy.operation(self._run, lambda climb: len(climb.tokens.ids))

    def start(self, layout: Layout, label: int, layer: int, rng: np.random.Generator) -> Climb:
        tokens = layout.encoding.tokens
        ids = list(tokens.ids)
        if self._settings.random_masking and self._proxy.subwords.mask_id is not None:
            ids[rng.choice(layout.editable)] = self._proxy.subwords.mask_id
        shape = (len(ids), self._proxy.embeddings.shape[1])
        noise = rng.uniform(-1, 1, shape) * self._settings.start_noise / np.sqrt(np.prod(shape))
        noise[np.equal(layout.kinds, FROZEN)] = 0
        perturbation = self._proxy.embeddings.new_tensor(noise)
        seed = int(rng.integers(2**31))
        return Climb(layout, Tokens(ids, tokens.type_ids), label, layer, perturbation, seed)

    def advance(self, climb: Climb) -> Search[tuple[Climb | None, list[list[Edit]]]]:
        """A few more steps, and the edits decoded at each. None once the restart is over."""
        settings = self._settings
        (stretch,) = yield from self._advance([climb])
        outside = [settings.radius is not None and norm > settings.radius for norm in stretch.norms]
        usable = min([*outside, True].index(True), settings.steps - climb.step)
        edits = [self.decoder.edits(climb.layout, ids) for ids in stretch.decoded[:usable]]
        over = any(outside) or stretch.climb.step >= settings.steps
        return (None if over else stretch.climb), edits

    @torch.enable_grad()
    def _run(self, climbs: Sequence[Climb]) -> list[Stretch]:
        settings, proxy = self._settings, self._proxy
        batch = proxy.pad([climb.tokens for climb in climbs])
        originals = proxy.pad([climb.layout.encoding.tokens for climb in climbs]).ids
        on_host = pad_sequence([torch.tensor(c.layout.kinds) for c in climbs], True, FROZEN)
        kinds = on_host.to(batch.ids.device)
        editable = kinds != FROZEN  # (batch, length)
        rows, columns = (on_host != FROZEN).nonzero().to(kinds.device).unbind(1)
        labels = batch.ids.new_tensor([climb.label for climb in climbs])
        layers = sorted({climb.layer for climb in climbs})  # several only in the pilot run
        own_layer = batch.ids.new_tensor([layers.index(climb.layer) for climb in climbs])[rows]
        delta = pad_sequence([c.perturbation for c in climbs], True)  # (batch, length, width)
        lengths = editable.sum(1).to(delta.dtype)

        decoded, norms = [], []
        for step in range(_STEPS_AT_ONCE):
            delta.requires_grad_()
            with self._perturbed(delta):
                output = proxy.forward(batch, output_hidden_states=True)
            states = torch.stack([output.hidden_states[layer] for layer in layers])
            token_logits = self._head(states[own_layer, rows, columns]).to(delta.dtype)
            objective = losses.objective(
                losses.task_loss(output.logits.to(delta.dtype), labels),
                losses.reconstruction_loss(token_logits, originals, rows, columns),
                settings.beta,
            )
            (gradient,) = torch.autograd.grad(objective.sum(), delta)
            delta = delta.detach()
            decoded.append(self.decoder.likeliest(token_logits.detach(), kinds[rows, columns]))
            norms.append(losses.frobenius(delta))
            if settings.direction == "random":
                gradient = pad_sequence([_gaussian(climb, step) for climb in climbs], True)
            gradient = gradient * editable[..., None]
            delta = delta + losses.ascent_step(gradient, lengths, settings.step_size)

        by_climb = torch.stack(decoded).cpu().split((on_host != FROZEN).sum(1).tolist(), dim=1)
        return [
            Stretch(
                replace(
                    climb,
                    perturbation=delta[row, : len(climb.perturbation)],
                    step=climb.step + _STEPS_AT_ONCE,
                ),
                by_climb[row].tolist(),
                own_norms,
            )
            for row, (climb, own_norms) in enumerate(
                zip(climbs, torch.stack(norms, dim=1).tolist(), strict=True)
            )
        ]

    @contextmanager
    def _perturbed(self, delta: Tensor) -> Iterator[None]:
        with self._embedding_layer.register_forward_hook(
            lambda module, inputs, output: output + delta.to(output.dtype)
        ):
            yield


def _gaussian(climb: Climb, step: int) -> Tensor:
    like = climb.perturbation
    generator = torch.Generator(like.device).manual_seed(climb.seed + climb.step + step)
    return torch.randn(like.shape, generator=generator, device=like.device, dtype=like.dtype)
