"""Rank words for one place in a trick by a network's gradients and local estimates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from subvert.attacks.tricks.candidates import is_usable
from subvert.models.fast_loop.splices import NO_PIECE, Splices, stacked
from subvert.models.victims.classifier import Classifier, Question
from subvert.models.views.access import GradientView
from subvert.records import Span
from subvert.scheduling.scheduler import Search

_PROPOSED = 200  # words that the gradient adds to those of the data, for the estimates to rank
_SHORTLIST = 18  # words that then get full passes
_SHORTLIST_WITHOUT_ESTIMATES = 60


class Slot(NamedTuple):
    """A text with the trick so far, and the word in it that is to be replaced."""

    view: GradientView
    text: str
    word: Span


class WordGuide:
    def __init__(self, model: Classifier) -> None:
        self._model = model
        self._gradients = model.operation(self._gradients_at_embeddings, len)
        self._words = {
            number: piece.text
            for number, piece in model.subwords.pieces.items()
            if piece.starts_word and len(piece.text) > 1 and is_usable(piece.text)
        }

    def shortlist(self, slots: Sequence[Slot], of_the_data: Sequence[str]) -> list[str]:
        """Choose the words that deserve full passes, from the data's and the vocabulary's."""
        slots = [slot for slot in slots if self._positions(slot)]  # the window may end before it
        if not slots:
            return list(of_the_data[:_SHORTLIST])
        proposed = self._by_gradient(slots)
        if not self._model.can_screen:
            half = _SHORTLIST_WITHOUT_ESTIMATES // 2
            return list(dict.fromkeys([*proposed[:half], *of_the_data[:half]]))
        return self._by_estimates(slots, list(dict.fromkeys([*proposed, *of_the_data[:_PROPOSED]])))

    def _by_estimates(self, slots: Sequence[Slot], words: Sequence[str]) -> list[str]:
        """Estimate the words in one slot after another. The best third go on to the next."""
        pieces = self._model.subwords.bare_ids([f" {word}" for word in words])
        padded = stacked([np.array(own, int) for own in pieces], NO_PIECE)
        running, margins = np.arange(len(words)), np.zeros(len(words))
        for slot in slots:
            search = self._estimates(slot, padded[running])
            margins[running] += next(self._model.runtime.scheduler().run([search]))
            kept = max(_SHORTLIST, len(running) // 3)
            running = running[np.argsort(margins[running], kind="stable")[:kept]]
        return [words[at] for at in running[:_SHORTLIST]]

    def _by_gradient(self, slots: Sequence[Slot]) -> list[str]:
        """Rank the vocabulary by the first-order change of the mean margin, as HotFlip does."""
        questions = [Question.about(s.view.goal, s.text, s.view.encoding(s.text)) for s in slots]
        gradients = self._model.runtime.scheduler().map(self._gradients, questions)
        at_the_word = [g[self._positions(s)[0]] for s, g in zip(slots, gradients, strict=True)]
        numbers = list(self._words)
        changes = (self._model.embeddings @ torch.stack(at_the_word).mean(0))[numbers]
        return [self._words[numbers[at]] for at in changes.argsort(stable=True)[:_PROPOSED]]

    def _estimates(self, slot: Slot, pieces: NDArray[np.integer]) -> Search[NDArray[np.floating]]:
        """Estimate the margin with each row of `pieces` (words, most pieces) in the slot."""
        _, found = yield from slot.view.gradients(slot.text, traced=True)
        assert found.trace is not None
        positions = self._positions(slot)
        starts, ends = (np.full(len(pieces), at) for at in (positions[0], positions[-1] + 1))
        return (yield from slot.view.estimates(found.trace, Splices(starts, ends, pieces)))

    @staticmethod
    def _positions(slot: Slot) -> list[int]:
        return slot.view.encoding(slot.text).positions_in(slot.word)

    @torch.enable_grad()
    def _gradients_at_embeddings(self, questions: Sequence[Question]) -> list[Tensor]:
        """Give the gradient of each question's margin: (length, width)."""
        model = self._model
        batch = model.pad([question.tokens for question in questions])
        embeddings = model.embeddings[batch.ids].requires_grad_()
        margins = model.margins_of(questions)(model.logits(batch, embeddings))
        return list(torch.autograd.grad(margins.sum(), embeddings)[0])
