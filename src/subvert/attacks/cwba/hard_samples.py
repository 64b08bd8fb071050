"""The victim's answer to each hard sample, computed once however often it is drawn.

A hard sample is a sequence of real pieces, so its margin and gradient depend on nothing else. With
several samples a step, most are repeats as soon as the search has a favourite.
"""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from subvert.models.classifier import Classifier, Question

_Sample = tuple[int, tuple[int, ...]]  # a text's number, and a piece for each of its slots


class HardSamples:
    def __init__(
        self, model: Classifier, questions: Sequence[Question], positions: Sequence[Sequence[int]]
    ) -> None:
        self._model, self._questions, self._positions = model, questions, positions
        self._counts = [len(own) for own in positions]
        self._known: dict[_Sample, tuple[Tensor, Tensor]] = {}  # () and (slots, width)
        self.computed = Counter[int]()  # by text

    def margins(self, choices: Tensor, vectors: Tensor) -> Tensor:
        """(draws, slots) pieces, and their (draws, slots, width) embeddings -> (draws, texts).

        Both the margins and their gradient at `vectors` are those that passes would give.
        """
        samples: list[_Sample] = [
            (text, tuple(own.tolist()))
            for draw in choices
            for text, own in enumerate(draw.split(self._counts))
        ]
        parts = vectors.flatten(0, 1).split(self._counts * len(choices))
        pairs = list(zip(samples, parts, strict=True))
        if new := {sample: own for sample, own in pairs if sample not in self._known}:
            self._compute(new)
        margins = [
            self._known[sample][0] + ((own - own.detach()) * self._known[sample][1]).sum()
            for sample, own in pairs
        ]
        return torch.stack(margins).view(len(choices), -1)

    def _compute(self, new: dict[_Sample, Tensor]) -> None:
        model, texts = self._model, [text for text, _ in new]
        questions = [self._questions[text] for text in texts]
        batch = model.pad([question.tokens for question in questions])
        places = [(row, p) for row, text in enumerate(texts) for p in self._positions[text]]
        rows, columns = batch.ids.new_tensor(places).T
        vectors = torch.cat(list(new.values())).detach().requires_grad_()
        mixed = model.embeddings[batch.ids].index_put((rows, columns), vectors)
        margins = model.margins_of(questions)(model.logits(batch, mixed))
        (gradient,) = torch.autograd.grad(margins.sum(), vectors)
        slopes = gradient.split([self._counts[text] for text in texts])
        self._known.update(zip(new, zip(margins.detach(), slopes, strict=True), strict=True))
        self.computed.update(texts)
