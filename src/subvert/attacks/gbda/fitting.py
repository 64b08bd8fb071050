"""Adam on one text's matrix of logits, through Gumbel-softmax samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from subvert.attacks.gbda.critic import Critic
from subvert.attacks.relaxation import NEVER, gumbel_noise, gumbel_softmax, margin_loss
from subvert.models.classifier import Classifier, Question
from subvert.models.linear import FrozenLinear
from subvert.settings.baselines import GbdaSettings

_OWN_BATCH = 10**9  # a text's samples fill a batch, and its logits much of the memory


@dataclass(frozen=True)
class Problem:
    question: Question
    field: Sequence[int]  # the positions that the language model reads
    editable: Sequence[int]  # some of those
    seed: int


class Fitter:
    def __init__(
        self, model: Classifier, critic: Critic, settings: GbdaSettings, draws: int
    ) -> None:
        self._model, self._critic, self._settings, self._draws = model, critic, settings, draws
        self._mix = FrozenLinear(model.embeddings.T.to(model.runtime.dtype))
        self._blank = model.embeddings.new_full([len(model.embeddings)], NEVER)
        self._blank[[i for i, piece in model.subwords.pieces.items() if piece.text]] = 0
        self.fit_and_draw = model.operation(self._run, lambda problem: _OWN_BATCH, critic.tally)

    def _run(self, problems: Sequence[Problem]) -> list[NDArray[np.int64]]:
        """For each, (draws, editable positions) of pieces."""
        drawn = []
        for problem in problems:
            generator = torch.Generator(self._model.runtime.device).manual_seed(problem.seed)
            chances = self._fit(problem, generator).softmax(-1)
            pieces = torch.multinomial(chances, self._draws, replacement=True, generator=generator)
            drawn.append(pieces.T.cpu().numpy())
        return drawn

    @torch.enable_grad()
    def _fit(self, problem: Problem, generator: torch.Generator) -> Tensor:
        """(editable positions, vocabulary)"""
        settings, model = self._settings, self._model
        questions = [problem.question] * settings.samples
        batch, margins = model.pad([q.tokens for q in questions]), model.margins_of(questions)
        field = batch.ids.new_tensor(problem.field)
        originals = batch.ids[0, field]
        editable = batch.ids.new_tensor([p in problem.editable for p in problem.field]).bool()
        # A frozen position's row allows its own piece alone, so it gets no gradient.
        logits = torch.where(editable[:, None], self._blank, NEVER)  # (field, vocabulary)
        logits.scatter_(1, originals[:, None], settings.start_logit).requires_grad_()
        optimiser = torch.optim.Adam([logits], settings.learning_rate, fused=True)
        reference, frozen = self._critic.reference(originals), model.embeddings[batch.ids]
        for _ in range(settings.steps):
            uniform = torch.rand(
                (settings.samples, *logits.shape), generator=generator, device=logits.device
            )
            soft = gumbel_softmax(logits, gumbel_noise(uniform), settings.temperature)
            mixed = self._mix(soft.to(model.runtime.dtype)).to(frozen.dtype)
            leads = margins(model.logits(batch, frozen.index_copy(1, field, mixed)))
            surprise, recall = self._critic.judge(soft, reference)
            loss = margin_loss(leads, settings.kappa).mean()
            loss = loss + settings.lambda_fluency * surprise - settings.lambda_similarity * recall
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return logits.detach()[editable]
