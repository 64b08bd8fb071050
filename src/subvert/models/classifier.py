"""A fine-tuned classifier or tagger, as victim or proxy."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification

from subvert.batching import Operation, Tally
from subvert.errors import InputError, listing
from subvert.goals import Clauses, Goal, Margins
from subvert.models import loading
from subvert.models.padding import Batch, move_padding_left
from subvert.models.runtime import Runtime
from subvert.models.subwords import Encoding, Subwords, Tokens
from subvert.records import Score
from subvert.tags import is_iob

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


@dataclass(frozen=True)
class ModelCard:
    """What the config alone tells, so that bad input is refused before the weights load."""

    name: str
    labels: tuple[str, ...]
    is_tagger: bool

    @classmethod
    def read(cls, name: str) -> "ModelCard":
        config = loading.load_encoder_config(name)
        heads = config.architectures or []
        is_tagger = any(head.endswith("ForTokenClassification") for head in heads)
        if heads and not is_tagger and not any("ForSequenceClassification" in h for h in heads):
            raise _not_fine_tuned(name)
        labels = tuple(str(config.id2label[index]) for index in range(config.num_labels))
        if len(labels) < 2 or config.problem_type in ("regression", "multi_label_classification"):
            raise InputError(
                f"{name} is a single-logit, regression or multi-label model, which is not "
                "supported. Use a model that picks one of two or more labels."
            )
        if is_tagger and (others := [label for label in labels if not is_iob(label)]):
            raise InputError(
                f"{name} uses the tags {listing(others)}. Only IOB tags are supported."
            )
        return cls(name, labels, is_tagger)


class Classifier:
    def __init__(self, card: ModelCard, network: Any, tokenizer: Any, runtime: Runtime) -> None:
        self.name, self.labels, self.is_tagger = card.name, card.labels, card.is_tagger
        self.runtime = runtime
        self.subwords = Subwords(tokenizer, loading.window_of(network.config, tokenizer))
        self.fingerprint = loading.weights_fingerprint(network)
        self.network = loading.freeze(network, runtime.device, runtime.exact_dtype)
        self.tally = Tally()

        self.predict = self.operation(self._predict, lambda tokens: len(tokens.ids))
        self.score = self.operation(self._score, len)
        self.score_exactly = self.operation(partial(self._score, exact=True), len)
        self.saliency = self.operation(self._saliency, len)

    @classmethod
    def load(cls, name: str, runtime: Runtime) -> "Classifier":
        card = ModelCard.read(name)
        tokenizer = loading.load_tokenizer(name)
        head = (
            AutoModelForTokenClassification
            if card.is_tagger
            else AutoModelForSequenceClassification
        )
        network, missing = loading.load_network(head, name)
        if missing:
            raise _not_fine_tuned(name)
        return cls(card, network, tokenizer, runtime)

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
        revision = getattr(self.network.config, "_commit_hash", None)
        about = {"name": self.name, "revision": revision, "fingerprint": self.fingerprint}
        return {**about, "labels": list(self.labels)}

    def operation(
        self,
        run: Callable[[Sequence[In]], Sequence[Out]],
        length: Callable[[In], int],
        helper: Tally | None = None,
    ) -> Operation[In, Out]:
        """Batched work whose passes count against this model."""
        return Operation(run, length, self.tally, helper or Tally())

    def encode(self, goal: Goal, texts: Sequence[str]) -> list[Encoding]:
        return self.subwords.encode([goal.model_input(text) for text in texts], goal.field_index)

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
        if network.config.model_type == "xlnet" and not self.is_tagger:
            inputs = move_padding_left(inputs)
        output = network(**inputs, **options)
        self.tally.forward += len(batch.ids)
        if output.logits.requires_grad:
            output.logits.register_hook(self._count_backward)
        return output

    def logits(self, batch: Batch, embeddings: Tensor | None = None, exact: bool = False) -> Tensor:
        """(batch, positions, labels). A classifier has one position."""
        logits = self.forward(batch, embeddings, exact).logits.to(self.runtime.exact_dtype)
        return logits if self.is_tagger else logits[:, None]

    def _count_backward(self, gradient: Tensor) -> None:
        self.tally.backward += len(gradient)

    @torch.no_grad()
    def _predict(self, sequences: Sequence[Tokens]) -> list[list[int]]:
        return _finite(self.logits(self.pad(sequences), exact=True)).argmax(-1).tolist()

    @torch.no_grad()
    def _score(self, questions: Sequence[Question], exact: bool = False) -> list[Score]:
        logits = self.logits(self.pad([question.tokens for question in questions]), exact=exact)
        margins = self.margins_of(questions)
        both = torch.stack([margins(logits), margins.log_odds(logits)], dim=1)
        return [Score(*row) for row in _finite(both).tolist()]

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


def _not_fine_tuned(name: str) -> InputError:
    return InputError(
        f"{name} has no trained classification or tagging head. "
        f"Fine-tune it first: subvert train {name} DATA --out DIR"
    )
