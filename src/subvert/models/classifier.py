"""A fine-tuned classifier or tagger, as victim or proxy."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from subvert.models import loading
from subvert.models.attention import make_padding_harmless
from subvert.models.card import ModelCard
from subvert.models.checkpoint import copy_checkpoint, load_checkpoint
from subvert.models.families import family_of
from subvert.models.identity import model_identity, revision_of
from subvert.models.margins import Margins
from subvert.models.padding import Batch, move_padding_left, with_mask_as_bias
from subvert.models.runtime import Runtime
from subvert.models.subwords import Encoding, Subwords, Tokens
from subvert.models.victim import Victim
from subvert.records import Access, Score
from subvert.scheduling.scheduler import Operation, Search, Tally
from subvert.tasks.goal import Clauses, Goal

In = TypeVar("In")
Out = TypeVar("Out")


@dataclass(frozen=True, slots=True)
class Question:
    """Tokens, and how to read a margin from the model's answer."""

    tokens: Tokens
    clauses: Clauses

    @classmethod
    def about(cls, goal: Goal, text: str, encoding: Encoding) -> "Question":
        offsets = encoding.offsets if goal.reads_offsets else ()
        return cls(encoding.tokens, goal.clauses(text, offsets))

    def __len__(self) -> int:
        return len(self.tokens.ids)


class Classifier(Victim):
    access = Access.GRADIENTS

    def __init__(self, card: ModelCard, network: Any, tokenizer: Any, runtime: Runtime) -> None:
        self.name, self.labels, self.head = card.name, card.labels, card.head
        self.family = family_of(network.config)
        self.runtime, self.threshold, self._cut = runtime, card.threshold, card.cut
        self.subwords = Subwords(tokenizer, loading.window_of(network.config, tokenizer))
        self.fingerprint = model_identity(card, network, tokenizer)
        self.caveats = card.caveats
        self.network = loading.freeze(network, runtime.device, runtime.exact_dtype)
        self._may_pad = make_padding_harmless(self.network)
        self.tally = Tally()

        self.predict = self.operation(self._predict, lambda tokens: len(tokens.ids))
        self.score = self.operation(self._score, len)
        self.score_exactly = self.operation(partial(self._score, exact=True), len)
        self.saliency = self.operation(self._saliency, len)

    @classmethod
    def load(cls, name: str, runtime: Runtime, threshold: float | None = None) -> "Classifier":
        return cls(*load_checkpoint(name, threshold), runtime)

    @classmethod
    def copy_of(
        cls, network: Any, tokenizer: Any, runtime: Runtime, threshold: float | None = None
    ) -> "Classifier":
        return cls(*copy_checkpoint(network, tokenizer, threshold), runtime)

    @cached_property
    def search_network(self) -> Any:
        """The network in the precision of the search."""
        if self.runtime.dtype == self.runtime.exact_dtype:
            return self.network
        return copy.deepcopy(self.network).to(self.runtime.dtype)

    @property
    def embeddings(self) -> Tensor:
        """(vocabulary, width)"""
        return self.network.get_input_embeddings().weight

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "revision": revision_of(self.network)}

    def window(self, goal: Goal, text: str) -> Encoding:
        return self.encode(goal, [text])[0]

    def answers(self, goals: Sequence[Goal], text: str) -> Search[list[str | None]]:
        text = self.defended(text)
        encoding = self.window(goals[0], text)
        (best,) = yield from self.predict([encoding.tokens])
        return [goal.prediction(text, encoding.offsets, best) for goal in goals]

    def scores(self, goal: Goal, texts: Sequence[str]) -> Search[list[Score]]:
        texts = [self.defended(text) for text in texts]
        questions = list(map(partial(Question.about, goal), texts, self.encode(goal, texts)))
        scores = yield from self.score(questions)
        if self.runtime.dtype != self.runtime.exact_dtype:
            # A search must not stop on a flip that only rounding made.
            flips = [index for index, score in enumerate(scores) if score.margin < 0]
            exact = yield from self.score_exactly([questions[index] for index in flips])
            for index, score in zip(flips, exact, strict=True):
                scores[index] = score
        return scores

    def operation(
        self,
        run: Callable[[Sequence[In]], Sequence[Out]],
        length: Callable[[In], int],
        helper: Tally | None = None,
    ) -> Operation[In, Out]:
        """Batched work whose passes count against this model."""
        return Operation(run, length, self.tally, helper or Tally(), self._may_pad)

    def encode(self, goal: Goal, texts: Sequence[str]) -> list[Encoding]:
        return self.subwords.encode([self.model_input(goal, t) for t in texts], goal.field_index)

    def pad(self, sequences: Sequence[Tokens]) -> Batch:
        return Batch.of(sequences, self.subwords, self.runtime.device)

    def margins_of(self, questions: Sequence[Question]) -> Margins:
        return Margins([question.clauses for question in questions], self.runtime.device)

    def forward(
        self, batch: Batch, embeddings: Tensor | None = None, exact: bool = False, **options: Any
    ) -> Any:
        """The network's output. Every pass goes through here, and is counted."""
        network = self.network if exact else self.search_network
        inputs = batch.inputs(None if embeddings is None else embeddings.to(network.dtype))
        if self.family.pads_left and not self.head.per_token:
            inputs = move_padding_left(inputs)
        elif not batch.ids.is_cpu and self.family.usual_attention:
            inputs = with_mask_as_bias(inputs, network.dtype)
        if self.family.rounds_by_batch and batch.ids.is_cpu:
            rows = [
                {k: v[row : row + 1] for k, v in inputs.items()} for row in range(len(batch.ids))
            ]
            output = SimpleNamespace(logits=torch.cat([network(**row).logits for row in rows]))
        else:
            output = network(**inputs, **options)
        self.tally.forward += len(batch.ids)
        if output.logits.requires_grad:
            output.logits.register_hook(self._count_backward)
        return output

    def logits(self, batch: Batch, embeddings: Tensor | None = None, exact: bool = False) -> Tensor:
        """(batch, positions, labels). A classifier has one position; a threshold is output 0."""
        logits = self.forward(batch, embeddings, exact).logits.to(self.runtime.exact_dtype)
        if self._cut is not None:
            logits = torch.nn.functional.pad(logits, (1, 0), value=self._cut)
        return logits if self.head.per_token else logits[:, None]

    def _count_backward(self, gradient: Tensor) -> None:
        self.tally.backward += len(gradient)

    @torch.no_grad()
    def _predict(self, sequences: Sequence[Tokens]) -> list[list[int]]:
        return self.head.best_outputs(_finite(self.logits(self.pad(sequences), exact=True)))

    @torch.no_grad()
    def _score(self, questions: Sequence[Question], exact: bool = False) -> list[Score]:
        logits = self.logits(self.pad([question.tokens for question in questions]), exact=exact)
        margins = self.margins_of(questions)
        both = torch.stack([margins(logits), margins.log_odds(logits)], dim=1)
        # Rounded, so that in float64 texts with the same tokens tie, whatever batch they are in.
        return [Score(*row) for row in _finite(both.float()).tolist()]

    @torch.enable_grad()
    def _saliency(self, questions: Sequence[Question]) -> list[tuple[Score, NDArray[np.floating]]]:
        """The score and, for each position, the norm of the margin's gradient at the embedding."""
        batch = self.pad([question.tokens for question in questions])
        embeddings = self.embeddings[batch.ids].requires_grad_()  # (batch, length, width)
        read, logits = self.margins_of(questions), self.logits(batch, embeddings)
        margins = read(logits)
        (gradient,) = torch.autograd.grad(margins.sum(), embeddings)
        norms = _finite(gradient.norm(dim=-1)).cpu().numpy()
        scores = map(Score, margins.tolist(), read.log_odds(logits).tolist())
        rows = zip(scores, norms, questions, strict=True)
        return [(score, row[: len(question)]) for score, row, question in rows]


def _finite(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise ArithmeticError("the model gave NaN or infinity")
    return values
