"""Fit each text's matrix of logits with Adam, through Gumbel-softmax samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from subvert.attacks.gbda.constraints import SoftConstraints
from subvert.attacks.gbda.description import GbdaSettings
from subvert.attacks.relaxation import NEVER, gumbel_noise, gumbel_softmax, margin_loss
from subvert.models.hardware.linear import FrozenLinear
from subvert.models.victims.classifier import Classifier, Question

# A length so large that the text gets a batch to itself. On a CPU, one text's samples fill a batch.
_OWN_BATCH = 10**9


@dataclass(frozen=True)
class Problem:
    question: Question
    field: Sequence[int]  # the positions that the language model reads
    editable: Sequence[int]  # those positions of `field` that may change
    seed: int


class Fitter:
    def __init__(
        self, model: Classifier, constraints: SoftConstraints, settings: GbdaSettings, draws: int
    ) -> None:
        self._model, self._constraints, self._settings, self._draws = (
            model,
            constraints,
            settings,
            draws,
        )
        self._mix = FrozenLinear(model.embeddings.T.to(model.runtime.dtype))
        self._base_logits = model.embeddings.new_full([len(model.embeddings)], NEVER)
        self._base_logits[[i for i, piece in model.subwords.pieces.items() if piece.text]] = 0
        self.fit_and_draw = model.operation(self._run, self._size, constraints.tally)

    def _size(self, problem: Problem) -> int:
        on_cpu = self._model.embeddings.is_cpu
        return _OWN_BATCH if on_cpu else len(problem.question) * self._settings.samples

    def _run(self, problems: Sequence[Problem]) -> list[NDArray[np.int64]]:
        """Fit each text's distribution, and draw pieces from it as (draws, editable positions)."""
        device = self._model.runtime.device
        generators = [torch.Generator(device).manual_seed(problem.seed) for problem in problems]
        drawn = []
        for logits, generator in zip(self._fit(problems, generators), generators, strict=True):
            probabilities = logits.softmax(-1)
            pieces = torch.multinomial(
                probabilities, self._draws, replacement=True, generator=generator
            )
            drawn.append(pieces.T.cpu().numpy())
        return drawn

    @torch.enable_grad()
    def _fit(
        self, problems: Sequence[Problem], generators: Sequence[torch.Generator]
    ) -> list[Tensor]:
        """Return each text's fitted logits, as (editable positions, vocabulary).

        The texts share a batch, but no text's fit depends on another's.
        """
        settings, model = self._settings, self._model
        questions = [problem.question for problem in problems for _ in range(settings.samples)]
        batch, margins_of = model.pad([q.tokens for q in questions]), model.margins_of(questions)
        ids = batch.ids[:: settings.samples]  # (texts, length)
        longest = max(len(problem.field) for problem in problems)
        # Short fields are padded with the index one past the end. `frozen` gets a spare position
        # there, which is cut off before the model reads it.
        fields = [[*p.field, *[ids.shape[1]] * (longest - len(p.field))] for p in problems]
        field = ids.new_tensor(fields)  # (texts, field)
        real = field < ids.shape[1]
        originals = ids.gather(1, field * real)
        is_editable = [
            [at in p.editable for at in row] for p, row in zip(problems, fields, strict=True)
        ]
        editable = ids.new_tensor(is_editable).bool()
        # A position that may not change allows only its own piece, so it gets no gradient.
        # The logits are (texts, field, vocabulary).
        logits = torch.where(editable[..., None], self._base_logits, NEVER)
        logits.scatter_(2, originals[..., None], settings.start_logit).requires_grad_()
        optimiser = torch.optim.Adam([logits], settings.learning_rate, fused=True)
        reference = self._constraints.reference(originals, real)
        frozen = torch.nn.functional.pad(model.embeddings[batch.ids], (0, 0, 0, 1))
        places = field.repeat_interleave(settings.samples, 0)[..., None]
        places = places.expand(-1, -1, frozen.shape[2])  # (texts x samples, field, width)
        uniform = logits.new_zeros(
            (len(problems), settings.samples, *logits.shape[1:]), dtype=torch.float32
        )
        for _ in range(settings.steps):
            for text_uniform, problem, generator in zip(uniform, problems, generators, strict=True):
                for sample in text_uniform:
                    sample[: len(problem.field)].uniform_(generator=generator)
            soft = gumbel_softmax(logits[:, None], gumbel_noise(uniform), settings.temperature)
            mixed = self._mix(soft.flatten(0, 1).to(model.runtime.dtype)).to(frozen.dtype)
            margins = margins_of(model.logits(batch, frozen.scatter(1, places, mixed)[:, :-1]))
            lm_loss, recall = self._constraints.judge(soft, reference, real)  # (texts,) each
            loss = margin_loss(margins, settings.kappa).view(len(problems), -1).mean(1)
            loss = loss + settings.lambda_fluency * lm_loss - settings.lambda_similarity * recall
            optimiser.zero_grad()
            loss.sum().backward()
            optimiser.step()
        return [rows[wanted] for rows, wanted in zip(logits.detach(), editable, strict=True)]
