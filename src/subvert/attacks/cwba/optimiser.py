"""Optimise each slot's logits with Adam, for many texts at once (section 3.4)."""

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
from subvert.models.victims.classifier import Classifier, Question

_ADAM_DECAYS = (0.9, 0.999)
_ADAM_EPSILON = 1e-8
_STEPS_TO_SETTLE = 50  # About when a distribution has narrowed enough for its samples to repeat.
_MAX_DRAWS = 10_000  # How many samples are drawn in the search for distinct ones.


@dataclass(frozen=True)
class SlotState:
    """The state of one text's search. A slot is a token that the search may replace.

    A piece is given by its index among `glyphs.attachable_pieces`, not by its id in the vocabulary.
    """

    question: Question
    positions: Sequence[int]  # (slots,)
    originals: Tensor  # (slots,)
    logits: Tensor  # (slots, pieces)
    moments: Tensor  # (2, slots, pieces): Adam's first and second moments
    penalties: Tensor | None  # (slots, pieces); only with the form `mean_of_distances`
    strictness: float  # scales both constraints
    seed: int
    step: int = 0


class SlotSteps(NamedTuple):
    """Holds the result of a few steps of the optimiser on one text."""

    state: SlotState
    likeliest: list[int]  # (slots,)
    flips: list[list[int]]  # hard samples that broke the target, strongest first
    converged: bool  # the last step's adversarial loss was under kappa
    hard_margin: float  # the mean margin of the last step's hard samples
    sequences: int  # how many sequences went through the model for this text


class SlotOptimiser:
    def __init__(
        self, model: Classifier, piece_ids: Sequence[int], glyphs: Glyphs, settings: CwbaSettings
    ) -> None:
        self._model, self._settings, self._texts = model, settings, glyphs.texts
        as_tensor = model.embeddings.new_tensor
        self._embeddings = losses.PieceVectors(
            model.embeddings[list(piece_ids)].to(model.runtime.dtype)
        )
        self._glyph_vectors = losses.PieceVectors(as_tensor(glyphs.vectors))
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
        """Set up one text's search. `originals` holds each slot's own piece."""
        settings = self._settings
        pieces = torch.tensor(originals, device=self._model.runtime.device)
        texts = [self._texts[piece] for piece in originals]
        edit_distances = self._model.embeddings.new_tensor(
            cdist(texts, self._texts, scorer=Levenshtein.distance)
        )
        logits = -strictness * settings.nearness * edit_distances  # (slots, pieces)
        logits.scatter_(1, pieces[:, None], 1.0 if settings.keep_original else NEVER)
        penalties = None
        if settings.constraint_form == "mean_of_distances":
            visual = self._glyph_vectors.distances_from(pieces)
            penalties = self._lambda_visual(len(pieces)) * visual
            penalties += settings.lambda_length * self._lengths.distances_from(pieces)
        moments = logits.new_zeros(2, *logits.shape)
        return SlotState(question, positions, pieces, logits, moments, penalties, strictness, seed)

    def sample(self, state: SlotState, count: int) -> list[list[int]]:
        """Draw up to `count` samples from the optimised distribution, each a piece per slot."""
        if self._settings.distinct_samples:
            generator = self._generator.manual_seed((state.seed - 1 - state.step) % 2**32)
            drawn = state.logits.softmax(-1).multinomial(_MAX_DRAWS, True, generator=generator)
            return list(map(list, dict.fromkeys(map(tuple, drawn.T.tolist()))))[:count]
        # Negative step numbers give noise that no optimiser step uses.
        steps = [-1 - draw - count * state.step for draw in range(count)]
        draws = [(state.logits + self._noise([state], [step])).argmax(-1) for step in steps]
        return torch.stack(draws).tolist() if draws else []

    def _noise(self, states: Sequence[SlotState], steps: Sequence[int]) -> Tensor:
        """Draw Gumbel noise (slots, pieces). A text's part depends only on its seed and step."""
        counts, like = [len(state.positions) for state in states], states[0].logits
        uniform = like.new_empty(sum(counts), like.shape[1], dtype=torch.float32)
        for state, step, part in zip(states, steps, uniform.split(counts), strict=True):
            part.uniform_(generator=self._generator.manual_seed((state.seed + step) % 2**32))
        return gumbel_noise(uniform.to(like.dtype))

    @torch.enable_grad()
    def _advance(self, states: Sequence[SlotState]) -> list[SlotSteps]:
        """Take `steps_at_once` Adam steps on each text.

        The slots of all the texts are concatenated, and `rows` gives the text of each slot.
        """
        settings, model, draws = self._settings, self._model, self._settings.step_samples
        # Each draw sends a text through the model in two forms, soft and hard, in one batch. The
        # hard form is left out if its loss has no weight, or if `hard_cache` supplies it.
        forms = 2 if settings.lambda_adversarial else 1
        hard_cache = self._repeats(states) if forms > 1 else None
        copies = draws if hard_cache else forms * draws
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
        strengths = logits.new_tensor(
            [1 / n if settings.reduction == "mean" else 1 for n in counts]
        )
        strengths *= logits.new_tensor([state.strictness for state in states])
        originals = torch.cat([state.originals for state in states])
        lambdas = logits.new_tensor([self._lambda_visual(n) for n in counts])[rows]
        linear_parts = [state.penalties for state in states if state.penalties is not None]
        penalties = torch.cat(linear_parts) if linear_parts else None

        def margins_with(weights: Tensor) -> Tensor:
            """Map soft samples (draws, slots, pieces) to their margins (forms, draws, texts)."""
            if forms > 1:
                hard = losses.straight_through(weights, settings.hard_gradient == "top")
                weights = torch.cat([weights, hard])
            mixture = self._embeddings.mixture(weights.flatten(0, 1).to(model.runtime.dtype))
            vectors = mixture.to(frozen.dtype).unflatten(0, (forms * draws, -1))
            mixed = frozen.index_put((owners, columns), vectors[:copies].flatten(0, 1))
            answers = margins_of(model.logits(batch, mixed)).view(copies, -1)
            if hard_cache:
                choices = weights[:draws].argmax(-1)
                answers = torch.cat([answers, hard_cache.margins(choices, vectors[draws:])])
            return answers.view(forms, draws, -1)

        samples: list[Tensor] = []
        sample_margins: list[Tensor] = []
        for step in range(self.steps_at_once):
            logits.requires_grad_()
            offsets = [(state.step + step) * draws for state in states]
            noise = [self._noise(states, [offset + n for offset in offsets]) for n in range(draws)]
            weights = gumbel_softmax(logits, torch.stack(noise), settings.temperature)
            margins = margins_with(weights)
            soft_loss, *hard = margin_loss(margins, settings.kappa).mean(1)  # each (texts,)
            adversarial = soft_loss + settings.lambda_adversarial * hard[0] if hard else soft_loss
            if hard:
                samples += weights.argmax(-1).unbind()
                sample_margins += margins[1].detach().unbind()
            constraints = self._constraints(weights, originals, penalties, lambdas)
            constraints = constraints.mean(0) * strengths[rows]
            (gradient,) = torch.autograd.grad(adversarial.sum() + constraints.sum(), logits)
            change = adam_change(gradient, moments, steps_done + step + 1)
            logits = logits.detach() - settings.learning_rate * change

        # Results are copied to the host only after the loop, so that a GPU never waits inside it.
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
        for row, (state, text_logits, text_moments, ending) in enumerate(parts):
            text_draws = ((m[row], d[row]) for m, d in zip(drawn_margins, drawn, strict=True))
            tried = lowest_first(text_draws, lambda draw: draw[0])
            advanced = replace(
                state,
                logits=text_logits,
                moments=text_moments,
                step=state.step + self.steps_at_once,
            )
            flips = [pieces for margin, pieces in tried if margin < 0]
            sequences = copies * self.steps_at_once
            if hard_cache:
                sequences += hard_cache.computed[row]
            advances.append(SlotSteps(advanced, likeliest[row].tolist(), flips, *ending, sequences))
        return advances

    def _repeats(self, states: Sequence[SlotState]) -> HardSamples | None:
        """Make a cache for repeated hard samples, or return None where it would not pay.

        With one draw a step, samples repeat only in a long search. On a GPU, each look-up would
        wait for the device.
        """
        is_short = self._settings.step_samples == 1 and self.steps_at_once < _STEPS_TO_SETTLE
        if is_short or not states[0].logits.is_cpu:
            return None
        questions, positions = [s.question for s in states], [s.positions for s in states]
        return HardSamples(self._model, questions, positions)

    def _lambda_visual(self, slots: int) -> float:
        """Weigh the visual loss of each slot in a text that has this many."""
        return self._settings.lambda_visual / (slots if self._settings.reduction == "mixed" else 1)

    def _constraints(
        self, weights: Tensor, originals: Tensor, penalties: Tensor | None, lambdas: Tensor
    ) -> Tensor:
        """Add the visual and length losses with equation 13's weights, giving (draws, slots).

        `lambdas` (slots,) holds the weights of the visual loss.
        """
        if penalties is not None:
            return losses.mean_of_distances(weights, penalties)
        visual = self._glyph_vectors.distance_of_mean(weights, originals)
        length = self._lengths.distance_of_mean(weights, originals)
        return lambdas * visual + self._settings.lambda_length * length


def adam_change(gradient: Tensor, moments: Tensor, step: Tensor) -> Tensor:
    """Compute Adam's step for a learning rate of 1, and update `moments` in place.

    torch.optim cannot do this: it keeps one step count for a whole tensor, whereas the texts in a
    batch are at different steps.
    """
    first, second = _ADAM_DECAYS
    mean = moments[0].lerp_(gradient, 1 - first) / (1 - first**step)
    variance = moments[1].lerp_(gradient.square(), 1 - second) / (1 - second**step)
    return mean / (variance.sqrt() + _ADAM_EPSILON)
