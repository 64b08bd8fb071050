"""A fine-tuned classifier or tagger, as victim or proxy."""

import copy
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from subvert.models.checkpoints import loading
from subvert.models.checkpoints.card import ModelCard
from subvert.models.checkpoints.checkpoint import copy_checkpoint, load_checkpoint
from subvert.models.checkpoints.identity import is_stock, model_identity, revision_of
from subvert.models.decision import Scale
from subvert.models.families import family_of
from subvert.models.fast_loop.estimates import Estimator
from subvert.models.fast_loop.layered import LayeredNetwork, Output
from subvert.models.fast_loop.splices import Group
from subvert.models.fast_loop.traces import Recorder, Trace, bytes_per_token
from subvert.models.hardware.runtime import Runtime
from subvert.models.hardware.torch_modes import full_precision
from subvert.models.inputs.attention import make_padding_harmless
from subvert.models.inputs.defended import DefendedSubwords, placed_in
from subvert.models.inputs.library import inputs_for
from subvert.models.inputs.padding import Batch, with_mask_as_bias
from subvert.models.inputs.subwords import Encoding, Subwords, Tokens
from subvert.models.margins import Margins
from subvert.models.victims.probing import (
    Abilities,
    NetworkProbe,
    check_tokenization,
    embedding_table,
)
from subvert.models.victims.victim import Victim
from subvert.records import Access, Score
from subvert.scheduling.scheduler import Operation, Search, Tally
from subvert.storage.metadata import ModelRecord
from subvert.tasks.flagging import NO_RULE, DecisionRule
from subvert.tasks.goal import CERTAIN, Clauses, Goal, Offsets

In = TypeVar("In")
Out = TypeVar("Out")

# These two are shares of the network's logit scale, which is about 4 for DistilBERT. There,
# bfloat16 products moved margins by 0.007 on average, and by 0.1 at most.
# A margin in this range is scored again in full precision, since rounding may have set its sign.
_IN_DOUBT = {torch.bfloat16: (-0.5, 0.12), torch.float32: (-3e-5, 3e-5), torch.float64: (0, 0)}
# Margins this near to the lowest are scored again too, since rounding could change their order.
_NEAR_TIE = 0.025


@dataclass(frozen=True, slots=True)
class Question:
    """One input's tokens, and the clauses that turn the model's answer into a margin."""

    tokens: Tokens
    clauses: Clauses

    @classmethod
    def about(cls, goal: Goal, text: str, encoding: Encoding) -> "Question":
        offsets = encoding.offsets if goal.reads_offsets else ()
        return cls(encoding.tokens, goal.clauses(text, offsets))

    def __len__(self) -> int:
        return len(self.tokens.ids)


class Saliency(NamedTuple):
    score: Score
    norms: NDArray[np.floating]  # (positions,): the size of the margin's gradient at each token
    trace: Trace | None = None


class Classifier(Victim):
    """A frozen network, with a batched operation for each kind of pass that a search needs."""

    def __init__(self, card: ModelCard, network: Any, tokenizer: Any, runtime: Runtime) -> None:
        self.name, self.labels, self.head = card.name, card.labels, card.head
        self.family = family_of(network.config)
        self.runtime, self.decision = runtime, card.decision
        self.subwords = Subwords(tokenizer, loading.window_of_network(network, tokenizer))
        check_tokenization(self.name, tokenizer, self.subwords)
        self.fingerprint = model_identity(card, network, tokenizer)
        self.caveats = card.caveats
        self.network = loading.freeze(network, runtime.device, runtime.exact_dtype)
        self.tally = Tally()
        self._latest_questions: tuple[object, dict[str, Question]] = None, {}
        probe = NetworkProbe(self.name, self.network, self.subwords, self.head.per_token)
        self._logit_scale = probe.logit_scale()
        self.layered = self._layered_network(probe)
        self._abilities = Abilities() if self.layered else probe.abilities()
        self.access = Access.GRADIENTS if self._abilities.gradients else Access.SCORES
        self._may_pad = self._allow_padding(probe)

        self.predict = self.operation(self._predict, lambda tokens: len(tokens.ids), exact=True)
        self.score = self.operation(self._score, len)
        self.score_exactly = self.operation(partial(self._score, exact=True), len, exact=True)
        self.saliency = self.operation(partial(self._saliency, traced=False), len)
        self.trace = self.operation(partial(self._saliency, traced=True), len)
        if self.layered is not None:
            per_token = bytes_per_token(self.layered)
            self.trace = replace(self.trace, kept_bytes=lambda question: len(question) * per_token)
            first = self.network.config.pad_token_id + 1 if self.family.skips_positions else 0
            self._estimator = Estimator(self.layered, first, self.subwords)
            share = self._estimator.share
            self.estimate = Operation(
                self._estimate, len, self.tally, needs_padding=False, share=share
            )

    @classmethod
    def load(cls, name: str, runtime: Runtime, rule: DecisionRule = NO_RULE) -> "Classifier":
        return cls(*load_checkpoint(name, rule), runtime)

    @classmethod
    def copy_of(
        cls, network: Any, tokenizer: Any, runtime: Runtime, rule: DecisionRule = NO_RULE
    ) -> "Classifier":
        return cls(*copy_checkpoint(network, tokenizer, rule), runtime)

    def take_weights(self, network: Any) -> None:
        """Copy the weights of a network in training. The new fingerprint voids any cached work."""
        self.network.load_state_dict(network.state_dict())
        self.fingerprint = uuid.uuid4().hex[:16]
        for derived in ("search_network", "embeddings"):
            self.__dict__.pop(derived, None)
        if self.layered:
            self.layered.read_weights()

    @cached_property
    def search_network(self) -> Any:
        """Return the library's network, cast to the search's precision unless our loop runs it."""
        if self.layered or self.runtime.dtype == self.runtime.exact_dtype:
            return self.network
        return copy.deepcopy(self.network).to(self.runtime.dtype)

    @cached_property
    def embeddings(self) -> Tensor:
        """Return the input embeddings: (vocabulary, width)."""
        return embedding_table(self.network)

    @property
    def level(self) -> str:
        if self.layered:
            return "gradients and local estimates"
        if self._abilities.gradients:
            return "gradients"
        return "scores, since it gives no gradients at its embeddings"

    @property
    def classes(self) -> tuple[str, ...]:
        """Return the names of its outputs, if they are classes."""
        if self.decision is None:
            return self.labels
        return self.decision.outputs if self.decision.scale is Scale.SOFTMAX else ()

    @property
    def can_estimate(self) -> bool:
        """Tell whether edits can be estimated. A tagger's cannot, behind a defence."""
        return self.layered is not None and (self.defence is None or not self.head.per_token)

    @property
    def can_screen(self) -> bool:
        """Tell whether estimates see every edit. A defence may read a word by its neighbours."""
        return self.can_estimate and self.defence is None

    @property
    def splitter(self) -> Subwords | DefendedSubwords:
        """Return what turns a few words of a text into the pieces that `as_read` gives them."""
        if self.defence is None or self.head.per_token:
            return self.subwords
        return DefendedSubwords(self.subwords, self.defence)

    def describe(self) -> ModelRecord:
        return super().describe().changed(revision=revision_of(self.network))

    def window(self, goal: Goal, text: str) -> Encoding:
        return self.encode(goal, [text])[0]

    def as_read(self, goal: Goal, text: str) -> Encoding:
        """Tokenise what a classifier gets behind its defence, with offsets into the text."""
        if self.defence is None or self.head.per_token:
            return self.window(goal, text)
        reading = self.defended(text)
        return placed_in(text, reading, self.window(goal, reading))

    def answers(self, goals: Sequence[Goal], text: str) -> Search[list[str | None]]:
        text = self.defended(text)
        encoding = self.window(goals[0], text)
        if not encoding.tokens.ids:
            return [None] * len(goals)
        (best,) = yield from self.predict([encoding.tokens])
        return [goal.prediction(text, encoding.offsets, best) for goal in goals]

    def piece_outputs(self, texts: Sequence[str]) -> list[tuple[Offsets, list[int]]]:
        encodings = self.subwords.encode(texts)
        answers = self.runtime.scheduler().map(self.predict, [each.tokens for each in encodings])
        return [(each.offsets, best) for each, best in zip(encodings, answers, strict=True)]

    def questions(self, goal: Goal, texts: Sequence[str]) -> list[Question]:
        """Tokenise the texts. The latest are kept, since a search may look before it asks."""
        setting, known = self._latest_questions
        if setting != (goal, self.defence) or not all(text in known for text in texts):
            readings = [self.defended(text) for text in texts]
            encodings = self.encode(goal, readings, with_offsets=goal.reads_offsets)
            made = map(partial(Question.about, goal), readings, encodings)
            known = dict(zip(texts, made, strict=True))
            self._latest_questions = (goal, self.defence), known
        return [known[text] for text in texts]

    def scores(self, goal: Goal, texts: Sequence[str]) -> Search[list[Score]]:
        questions = self.questions(goal, texts)
        # With no control tokens an empty text has no pieces, and so gets no answer.
        answered = iter((yield from self.score(list(filter(len, questions)))))
        scores = [next(answered) if len(each) else Score(CERTAIN, CERTAIN) for each in questions]
        tied = self._tied_for_lowest(scores)
        doubtful = [i for i, score in enumerate(scores) if i in tied or self.is_in_doubt(score)]
        exact = yield from self.score_exactly([questions[index] for index in doubtful])
        for index, score in zip(doubtful, exact, strict=True):
            scores[index] = score
        return scores

    def is_in_doubt(self, score: Score) -> bool:
        """Tell whether rounding in the search's precision may have set the margin's sign."""
        low, high = (share * self._logit_scale for share in _IN_DOUBT[self.runtime.dtype])
        # The library's own bfloat16 rounds every sum too, so none of its flips is believed.
        is_coarse = self.search_network is not self.network
        is_answered = abs(score.margin) != CERTAIN
        return is_answered and (is_coarse or low < score.margin) and score.margin < high

    def _tied_for_lowest(self, scores: Sequence[Score]) -> set[int]:
        """Find the texts that may be the strongest, if bfloat16's rounding would choose among them.

        On a GPU that rounding depends on the other texts in the batch. A wider tolerance for ties
        would not help: it has an edge too, and it would hide a confident model's small differences.
        """
        if self.runtime.dtype == self.runtime.exact_dtype or self.embeddings.is_cpu:
            return set()
        margins = {i: s.margin for i, s in enumerate(scores) if abs(s.margin) != CERTAIN}
        limit = min(margins.values(), default=0) + _NEAR_TIE * self._logit_scale
        tied = {index for index, margin in margins.items() if margin <= limit}
        return tied if len(tied) > 1 else set()

    def operation(
        self,
        run: Callable[[Sequence[In]], Sequence[Out]],
        length: Callable[[In], int],
        helper: Tally | None = None,
        exact: bool = False,
    ) -> Operation[In, Out]:
        """Make a batched operation whose passes are counted as this model's."""
        uses_loop = self.layered is not None and not exact
        packs = uses_loop and self.runtime.device.type == "cpu"
        may_pad = uses_loop or self._may_pad
        return Operation(run, length, self.tally, helper or Tally(), may_pad, not packs)

    def encode(self, goal: Goal, texts: Sequence[str], with_offsets: bool = True) -> list[Encoding]:
        inputs = [self.model_input(goal, text) for text in texts]
        return self.subwords.encode(inputs, goal.field_index, with_offsets)

    def pad(self, sequences: Sequence[Tokens]) -> Batch:
        return Batch.of(sequences, self.subwords, self.runtime.device)

    def margins_of(self, questions: Sequence[Question]) -> Margins:
        return Margins([question.clauses for question in questions], self.runtime.device)

    def forward(
        self, batch: Batch, embeddings: Tensor | None = None, exact: bool = False, **options: Any
    ) -> Any:
        """Run the network. Every full pass goes through here, and is counted."""
        if self.layered and not exact:
            with full_precision():
                output = self.layered(batch, embeddings, **options)
        else:
            network = self.network if exact else self.search_network
            output = self._by_the_library(network, batch, embeddings, **options)
        self.tally.forward += len(batch.ids)
        if output.logits.requires_grad:
            output.logits.register_hook(self._count_backward)
        return output

    def logits(
        self, batch: Batch, embeddings: Tensor | None = None, exact: bool = False, **options: Any
    ) -> Tensor:
        """Run the network: (batch, positions, labels). A classifier has one position."""
        logits = self.label_logits(self.forward(batch, embeddings, exact, **options).logits)
        return logits if self.head.per_token else logits[:, None]

    def label_logits(self, outputs: Tensor) -> Tensor:
        """Apply any threshold, differentiably: (..., outputs) -> (..., labels)."""
        outputs = outputs.to(self.runtime.exact_dtype)
        return self.decision.logits(outputs) if self.decision else outputs

    def _by_the_library(
        self, network: Any, batch: Batch, embeddings: Tensor | None, **options: Any
    ) -> Any:
        soft = None if embeddings is None else embeddings.to(network.dtype)
        with full_precision(), inputs_for(network, batch, self.head.per_token, soft) as inputs:
            # transformers reads a plain mask back from the GPU, which makes the host wait. These
            # two ways round that are safe only for a network that our loop can run.
            if self.layered and not batch.has_padding:
                del inputs["attention_mask"]
            elif self.layered and not batch.ids.is_cpu and self.family.usual_attention:
                inputs = with_mask_as_bias(inputs, network.dtype)
            if self._abilities.batches and not (self.family.rounds_by_batch and batch.ids.is_cpu):
                return network(**inputs, **options)
            rows = [{k: v[r : r + 1] for k, v in inputs.items()} for r in range(len(batch.ids))]
            return Output(torch.cat([network(**row).logits for row in rows]))

    def _layered_network(self, probe: NetworkProbe) -> LayeredNetwork | None:
        """Build our loop over the layers, unless it would differ from the library's own pass."""
        layers, runtime = self.family.layers, self.runtime
        if not (layers and layers.fits(self.network.config) and is_stock(self.network)):
            return None
        build = partial(LayeredNetwork, self.network, layers, self.head.per_token)
        loop = build(runtime.exact_dtype)  # bfloat16's rounding would hide a small difference
        if not probe.agrees_with_loop(loop):
            return None
        return loop if runtime.dtype == runtime.exact_dtype else build(runtime.dtype)

    def _allow_padding(self, probe: NetworkProbe) -> bool:
        """Set the library's pass up for padded batches, and return whether they are safe."""
        if not self.layered:  # on a CPU, padding would move the last bits of its answers
            return self._abilities.pads and self.runtime.device.type != "cpu"
        forward = torch.no_grad()(partial(self._by_the_library, self.network, embeddings=None))
        return make_padding_harmless(self.network) and probe.agrees_with(forward)

    def _count_backward(self, gradient: Tensor) -> None:
        self.tally.backward += len(gradient)

    @torch.no_grad()
    def _predict(self, sequences: Sequence[Tokens]) -> list[list[int]]:
        return self.head.best_outputs(checked_finite(self.logits(self.pad(sequences), exact=True)))

    @torch.no_grad()
    def _score(self, questions: Sequence[Question], exact: bool = False) -> list[Score]:
        logits = self.logits(self.pad([question.tokens for question in questions]), exact=exact)
        margins = self.margins_of(questions)
        both = torch.stack([margins(logits), margins.log_odds(logits)], dim=1)
        # Rounded, so that in float64 texts with the same tokens tie, whatever batch they are in.
        return [Score(*row) for row in checked_finite(both.float()).tolist()]

    @torch.enable_grad()
    def _saliency(self, questions: Sequence[Question], traced: bool) -> list[Saliency]:
        batch = self.pad([question.tokens for question in questions])
        recorder = Recorder(self.layered) if self.layered and traced else None
        embeddings = self.embeddings[batch.ids].requires_grad_()  # (batch, length, width)
        watching = {"watcher": recorder} if recorder else {}
        read, logits = self.margins_of(questions), self.logits(batch, embeddings, False, **watching)
        margins = read(logits)
        leaves = [embeddings, *(recorder.attended if recorder else ())]
        gradient, *inner = torch.autograd.grad(margins.sum(), leaves)
        norms = checked_finite(gradient.norm(dim=-1)).cpu().numpy()
        scores = map(Score, margins.tolist(), read.log_odds(logits).tolist())
        texts = [(question.tokens, question.clauses) for question in questions]
        traces = recorder.traces(texts, inner) if recorder else [None] * len(texts)
        return [
            Saliency(score, row[: len(question)], trace)
            for score, row, question, trace in zip(scores, norms, questions, traces, strict=True)
        ]

    def _estimate(self, groups: Sequence[Group]) -> list[NDArray[np.floating]]:
        by_group: dict[Group, NDArray[np.floating]] = {}
        for part, logits, effects in self._estimator.estimate(groups):
            clauses = [group.clauses for group in part for _ in range(effects.shape[1])]
            read = Margins(clauses, self.runtime.device)(self.label_logits(logits.flatten(0, 1)))
            margins = (read.view(effects.shape) + effects).nan_to_num(CERTAIN).cpu().numpy()
            by_group.update(zip(part, margins, strict=True))
        self.tally.partial += sum(map(self._estimator.share, groups))
        return [by_group[group][: len(group.pieces)] for group in groups]


def checked_finite(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise ArithmeticError("the model gave NaN or infinity")
    return values
