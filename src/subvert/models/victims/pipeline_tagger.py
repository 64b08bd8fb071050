"""A tagging pipeline as a victim: gradients from its network, and entities from its own code."""

import copy
import warnings
from collections.abc import Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from subvert.data.spans import spans_in
from subvert.models.checkpoints.checkpoint import Checkpoint
from subvert.models.checkpoints.identity import with_settings
from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.subwords import NO_SPAN, Encoding
from subvert.models.margins import Margins
from subvert.models.victims.classifier import Classifier, Question, checked_finite
from subvert.models.victims.function_tagger import score_of_reading
from subvert.models.victims.probing import AWKWARD_TEXTS
from subvert.records import Score, Target, TypedSpan
from subvert.scheduling.scheduler import Search
from subvert.tasks.goal import Goal
from subvert.tasks.tagging.entity_counts import first_piece_spans
from subvert.tasks.tagging.raw_text import words_in
from subvert.tasks.tagging.span_goals import SpanGoal, span_goal
from subvert.tasks.tagging.tags import OUTSIDE, read_tags

_TRIAL_TAGGINGS = 4  # random taggings of each awkward text


class _Tagging(NamedTuple):
    spans: list[TypedSpan]
    logits: Tensor  # (length, labels), on the host


class PipelineTagger(Classifier):
    """Each pipeline has its own rules for where a word starts and which piece decides its tag.

    Typos are just the texts on which such rules matter. So every answer comes from the pipeline's
    `postprocess`, and subvert's own rule, a word's first piece, only guides the search.
    """

    gives_spans = True

    def __init__(self, opened: Checkpoint, pipeline: Any, runtime: Runtime) -> None:
        super().__init__(*opened, runtime)
        self._pipeline = pipeline
        self.fingerprint = with_settings(self.fingerprint, pipeline._postprocess_params)
        self._all_logits = self.operation(self._logits_of, lambda e: len(e.tokens.ids), exact=True)

    @property
    def level(self) -> str:
        if self.layered and not self._groups_by_first_pieces:
            return "gradients"
        return super().level

    @property
    def can_estimate(self) -> bool:
        """Estimates read first pieces, so they mislead if the pipeline reads anything else."""
        return super().can_estimate and self._groups_by_first_pieces

    def is_in_doubt(self, score: Score) -> bool:
        """No margin of the network alone settles what the pipeline answers."""
        return True

    def goal(self, target: Target) -> SpanGoal:
        return span_goal(target, self.labels)

    def spans(self, text: str) -> Search[list[TypedSpan]]:
        return (yield from self._tag([text], self.subwords.encode([text])))[0].spans

    def answers(self, goals: Sequence[Goal], text: str) -> Search[list[str | None]]:
        text = self.defended(text)
        spans = yield from self.spans(text)
        return [cast(SpanGoal, goal).read(text, spans).prediction for goal in goals]

    def scores(self, goal: Goal, texts: Sequence[str]) -> Search[list[Score]]:
        """Use the network's margin where its sign is the pipeline's verdict, else the spans'."""
        texts = [self.defended(text) for text in texts]
        encodings = self.encode(goal, texts)
        taggings = yield from self._tag(texts, encodings)
        scores = []
        for text, encoding, (spans, logits) in zip(texts, encodings, taggings, strict=True):
            margins = Margins([Question.about(goal, text, encoding).clauses], logits.device)
            of_network = Score(margins(logits[None]).item(), margins.log_odds(logits[None]).item())
            deployed = score_of_reading(goal, cast(SpanGoal, goal).read(text, spans))
            scores.append(of_network if of_network.margin * deployed.margin > 0 else deployed)
        return scores

    def _tag(self, texts: Sequence[str], encodings: Sequence[Encoding]) -> Search[list[_Tagging]]:
        all_logits = yield from self._all_logits(encodings)
        return [
            _Tagging(self._grouped(text, encoding, logits), logits)
            for text, encoding, logits in zip(texts, encodings, all_logits, strict=True)
        ]

    @torch.no_grad()
    def _logits_of(self, encodings: Sequence[Encoding]) -> list[Tensor]:
        batch = self.pad([encoding.tokens for encoding in encodings])
        logits = checked_finite(self.logits(batch, exact=True).cpu())
        return [row[:length] for row, length in zip(logits, batch.lengths, strict=True)]

    def _grouped(self, text: str, encoding: Encoding, logits: Tensor) -> list[TypedSpan]:
        """Turn one text's logits (length, labels) into entities, with the pipeline's own code."""
        # It groups by names such as B-PER and O, which the model's own labels may not have.
        tags = read_tags(self.labels)
        names = {index: str(tags[label]) for index, label in enumerate(self.labels)}
        pipeline = copy.copy(self._pipeline)
        pipeline.model = SimpleNamespace(config=SimpleNamespace(id2label=names))
        outputs = {
            "sentence": text,
            "logits": logits[None],
            "input_ids": [encoding.tokens.ids],
            "offset_mapping": [encoding.offsets],
            "special_tokens_mask": torch.tensor([[span == NO_SPAN for span in encoding.offsets]]),
        }
        options = pipeline._postprocess_params | {"ignore_labels": [OUTSIDE]}
        with warnings.catch_warnings(action="ignore"):  # it warns of its rule for words
            entities = pipeline.postprocess([outputs], **options)
        return spans_in(entities, text, checks_quotes=False)

    @cached_property
    def _groups_by_first_pieces(self) -> bool:
        """Compare the pipeline's entities with ours on random logits, which takes no pass."""
        rng, texts = torch.Generator().manual_seed(0), AWKWARD_TEXTS * _TRIAL_TAGGINGS
        for text, encoding in zip(texts, self.subwords.encode(texts), strict=True):
            logits = torch.randn(len(encoding.offsets), len(self.labels), generator=rng)
            theirs, best = self._grouped(text, encoding, logits), logits.argmax(-1).tolist()
            ours = first_piece_spans(words_in(text), text, encoding.offsets, best, self.labels)
            if [span[:3] for span in theirs] != [span[:3] for span in ours]:
                return False
        return True
