"""The subtoken search (section 3.4): Adam on each slot's logits, for many texts at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from torch import Tensor

from subvert.attacks.cwba import losses
from subvert.attacks.cwba.description import CwbaSettings
from subvert.attacks.cwba.hard_samples import HardSamples
from subvert.attacks.relaxation import NEVER, gumbel_noise, gumbel_softmax, margin_loss
from subvert.attacks.ties import lowest_first
from subvert.lexicon.glyphs import Glyphs
from subvert.models.classifier import Classifier, Question

_ADAM_DECAYS = (0.9, 0.999)
_ADAM_EPSILON = 1e-8
_MOST_DRAWS = 10_000  # in looking for distinct samples


@dataclass(frozen=True)
class SlotState:
    """One text's search. Pieces are numbered by their place among the attachable ones."""

    question: Question
    positions: Sequence[int]  # (slots,)
    originals: Tensor  # (slots,)
    logits: Tensor  # (slots, pieces)
    moments: Tensor  # (2, slots, pieces)
    penalties: Tensor | None  # (slots, pieces), where the constraints are linear in the weights
    strictness: float  # scales both constraints
    seed: int
    step: int = 0


class SlotSteps(NamedTuple):
    """What a few steps of the optimiser gave."""

    state: SlotState
    likeliest: list[int]  # (slots,)
    flips: list[list[int]]  # hard samples that broke the target, strongest first
    converged: bool  # the last step's adversarial loss was under kappa
    hard_margin: float  # of the last step's hard samples
    sequences: int  # that went through the model


class SlotOptimiser:
    def __init__(
        self, model: Classifier, piece_ids: Sequence[int], glyphs: Glyphs, settings: CwbaSettings
    ) -> None:
        self._model, self._settings, self._texts = model, settings, glyphs.texts
        as_tensor = model.embeddings.new_tensor
        self._embeddings = losses.PieceVectors(
            model.embeddings[list(piece_ids)].to(model.runtime.dtype)
        )
        self._looks = losses.PieceVectors(as_tensor(glyphs.vectors))
        self._lengths = losses.PieceVectors(as_tensor([[len(text)] for text in glyphs.texts]))
        self._generator = torch.Generator(model.runtime.device)
        pause = settings.steps if settings.give_up_margin is None else settings.give_up_every
        self.steps_at_once = min(
            settings.check_every or math.gcd(pause, settings.steps), settings.steps
        )
        self.advance = replace(
            model.operation(self._advance, lambda s: len(s.question) * settings.step_samples),
            weight=lambda steps: steps.sequences,
        )

    def start(
        self,
        question: Question,
        positions: Sequence[int],
        originals: Sequence[int],
        strictness: float,
        seed: int,
    ) -> SlotState:
        settings = self._settings
        pieces = torch.tensor(originals, device=self._model.runtime.device)
        texts = [self._texts[piece] for piece in originals]
        edits = self._model.embeddings.new_tensor(
            cdist(texts, self._texts, scorer=Levenshtein.distance)
        )
        logits = -strictness * settings.nearness * edits  # (slots, pieces)
        logits.scatter_(1, pieces[:, None], 1.0 if settings.keep_original else NEVER)
        penalties = None
        if settings.constraint_form == "mean_of_distances":
            penalties = settings.lambda_visual * self._looks.distances_from(pieces)
            penalties += settings.lambda_length * self._lengths.distances_from(pieces)
        moments = logits.new_zeros(2, *logits.shape)
        return SlotState(question, positions, pieces, logits, moments, penalties, strictness, seed)

    def sample(self, state: SlotState, count: int) -> list[list[int]]:
        """Draws from the optimised distribution: `count` lists of a piece for each slot."""
        if self._settings.distinct_samples:
            generator = self._generator.manual_seed((state.seed - 1 - state.step) % 2**32)
            many = state.logits.softmax(-1).multinomial(_MOST_DRAWS, True, generator=generator)
            return list(map(list, dict.fromkeys(map(tuple, many.T.tolist()))))[:count]
        # Negative step numbers give noise that no optimiser step uses.
        steps = [-1 - draw - count * state.step for draw in range(count)]
        draws = [(state.logits + self._noise([state], [step])).argmax(-1) for step in steps]
        return torch.stack(draws).tolist() if draws else []

    def _noise(self, states: Sequence[SlotState], steps: Sequence[int]) -> Tensor:
        """(slots, pieces). Each text's part is decided by its seed and its step alone."""
        counts, like = [len(state.positions) for state in states], states[0].logits
        uniform = like.new_empty(sum(counts), like.shape[1], dtype=torch.float32)
        for state, step, part in zip(states, steps, uniform.split(counts), strict=True):
            part.uniform_(generator=self._generator.manual_seed((state.seed + step) % 2**32))
        return gumbel_noise(uniform.to(like.dtype))

    @torch.enable_grad()
    def _advance(self, states: Sequence[SlotState]) -> list[SlotSteps]:
        """The slots of all the texts lie end to end; `rows` says whose each is."""
        settings, model, draws = self._settings, self._model, self._settings.step_samples
        # For each draw a text goes in twice, in one batch: as a soft sample, and as its hard twin.
        twins = 2 if settings.lambda_adversarial else 1
        repeats = self._repeats(states) if twins > 1 else None
        copies = draws if repeats else twins * draws
        questions = [state.question for state in states] * copies
        batch, margins_of = model.pad([q.tokens for q in questions]), model.margins_of(questions)
        counts = [len(state.positions) for state in states]
        owners = batch.ids.new_tensor([r for r, n in enumerate(counts * copies) for _ in range(n)])
        columns = batch.ids.new_tensor([p for state in states for p in state.positions] * copies)
        rows = owners[: sum(counts)]
        frozen = model.embeddings[batch.ids]  # (batch, length, width)
        logits = torch.cat([state.logits for state in states])  # (slots, pieces)
        moments = torch.cat([state.moments for state in states], dim=1)
        steps_done = logits.new_tensor([state.step for state in states])[rows, None]
        shares = logits.new_tensor([1 / n if settings.reduction == "mean" else 1 for n in counts])
        shares *= logits.new_tensor([state.strictness for state in states])
        originals = torch.cat([state.originals for state in states])
        linear_parts = [state.penalties for state in states if state.penalties is not None]
        penalties = torch.cat(linear_parts) if linear_parts else None

        def margins_with(weights: Tensor) -> Tensor:
            """(draws, slots, pieces) -> (twins, draws, texts)"""
            if twins > 1:
                hard = losses.straight_through(weights, settings.hard_gradient == "top")
                weights = torch.cat([weights, hard])
            mixture = self._embeddings.mixture(weights.flatten(0, 1).to(model.runtime.dtype))
            vectors = mixture.to(frozen.dtype).unflatten(0, (twins * draws, -1))
            mixed = frozen.index_put((owners, columns), vectors[:copies].flatten(0, 1))
            found = margins_of(model.logits(batch, mixed)).view(copies, -1)
            if repeats:
                choices = weights[:draws].argmax(-1)
                found = torch.cat([found, repeats.margins(choices, vectors[draws:])])
            return found.view(twins, draws, -1)

        samples: list[Tensor] = []
        sample_margins: list[Tensor] = []
        for step in range(self.steps_at_once):
            logits.requires_grad_()
            firsts = [(state.step + step) * draws for state in states]
            noise = [self._noise(states, [first + n for first in firsts]) for n in range(draws)]
            weights = gumbel_softmax(logits, torch.stack(noise), settings.temperature)
            margins = margins_with(weights)
            soft_loss, *hard = margin_loss(margins, settings.kappa).mean(1)  # each (texts,)
            adversarial = soft_loss + settings.lambda_adversarial * hard[0] if hard else soft_loss
            if hard:
                samples += weights.argmax(-1).unbind()
                sample_margins += margins[1].detach().unbind()
            constraints = self._constraints(weights, originals, penalties).mean(0) * shares[rows]
            (gradient,) = torch.autograd.grad(adversarial.sum() + constraints.sum(), logits)
            change = adam_change(gradient, moments, steps_done + step + 1)
            logits = logits.detach() - settings.learning_rate * change

        # Only now does anything leave the device.
        drawn = [[part.tolist() for part in sample.cpu().split(counts)] for sample in samples]
        drawn_margins = [each.tolist() for each in sample_margins]
        endings = zip(
            (adversarial < settings.kappa).tolist(), margins[-1].mean(0).tolist(), strict=True
        )
        likeliest = logits.argmax(-1).cpu().split(counts)
        advances = []
        parts = zip(
            states, logits.split(counts), moments.split(counts, dim=1), endings, strict=True
        )
        for row, (state, own_logits, own_moments, ending) in enumerate(parts):
            own = ((m[row], d[row]) for m, d in zip(drawn_margins, drawn, strict=True))
            tried = lowest_first(own, lambda draw: draw[0])
            advanced = replace(
                state, logits=own_logits, moments=own_moments, step=state.step + self.steps_at_once
            )
            flips = [pieces for margin, pieces in tried if margin < 0]
            sent = copies * self.steps_at_once + (repeats.computed[row] if repeats else 0)
            advances.append(SlotSteps(advanced, likeliest[row].tolist(), flips, *ending, sent))
        return advances

    def _repeats(self, states: Sequence[SlotState]) -> HardSamples | None:
        """None with one draw a step, where fewer repeat, and on a GPU, which would have to wait."""
        if self._settings.step_samples == 1 or not states[0].logits.is_cpu:
            return None
        questions, positions = [s.question for s in states], [s.positions for s in states]
        return HardSamples(self._model, questions, positions)

    def _constraints(self, weights: Tensor, originals: Tensor, penalties: Tensor | None) -> Tensor:
        """(draws, slots): the visual and the length loss, weighted as in equation 13."""
        if penalties is not None:
            return losses.mean_of_distances(weights, penalties)
        visual = self._looks.distance_of_mean(weights, originals)
        length = self._lengths.distance_of_mean(weights, originals)
        return self._settings.lambda_visual * visual + self._settings.lambda_length * length


def adam_change(gradient: Tensor, moments: Tensor, step: Tensor) -> Tensor:
    """Adam's step at rate 1, updating `moments` in place.

    torch.optim keeps one step count a tensor, and each text in a batch is at its own.
    """
    first, second = _ADAM_DECAYS
    mean = moments[0].lerp_(gradient, 1 - first) / (1 - first**step)
    variance = moments[1].lerp_(gradient.square(), 1 - second) / (1 - second**step)
    return mean / (variance.sqrt() + _ADAM_EPSILON)
