"""Cache the victim's margin and gradient for each hard sample, so that repeats cost no pass.

A hard sample is a sequence of real pieces, so its margin and gradient depend on nothing else. Most
samples are repeats as soon as the distribution favours one choice.
"""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from subvert.models.victims.classifier import Classifier, Question

_Sample = tuple[int, tuple[int, ...]]  # a text's number, and a piece for each of its slots


class HardSamples:
    def __init__(
        self, model: Classifier, questions: Sequence[Question], positions: Sequence[Sequence[int]]
    ) -> None:
        self._model, self._questions, self._positions = model, questions, positions
        self._counts = [len(slots) for slots in positions]
        # For each sample, its margin (a scalar) and that margin's gradient (slots, width).
        self._known: dict[_Sample, tuple[Tensor, Tensor]] = {}
        self.computed = Counter[int]()  # for each text, how many samples went through the model

    def margins(self, choices: Tensor, vectors: Tensor) -> Tensor:
        """Return the margin of each draw of each text, as (draws, texts).

        `choices` (draws, slots) holds the pieces, and `vectors` (draws, slots, width) their
        embeddings. The margins and their gradient with respect to `vectors` are the same as if
        every sample had gone through the model.
        """
        samples: list[_Sample] = [
            (text, tuple(pieces.tolist()))
            for draw in choices
            for text, pieces in enumerate(draw.split(self._counts))
        ]
        parts = vectors.flatten(0, 1).split(self._counts * len(choices))
        pairs = list(zip(samples, parts, strict=True))
        if new := {sample: part for sample, part in pairs if sample not in self._known}:
            self._compute(new)
        # The second term is zero in value, and attaches the cached gradient to `vectors`.
        margins = [
            self._known[sample][0] + ((part - part.detach()) * self._known[sample][1]).sum()
            for sample, part in pairs
        ]
        return torch.stack(margins).view(len(choices), -1)

    def _compute(self, new: dict[_Sample, Tensor]) -> None:
        """Send these samples through the model, and cache their margins and gradients."""
        model, texts = self._model, [text for text, _ in new]
        questions = [self._questions[text] for text in texts]
        batch = model.pad([question.tokens for question in questions])
        places = [(row, p) for row, text in enumerate(texts) for p in self._positions[text]]
        rows, columns = batch.ids.new_tensor(places).T
        vectors = torch.cat(list(new.values())).detach().requires_grad_()
        mixed = model.embeddings[batch.ids].index_put((rows, columns), vectors)
        margins = model.margins_of(questions)(model.logits(batch, mixed))
        (gradient,) = torch.autograd.grad(margins.sum(), vectors)
        gradients = gradient.split([self._counts[text] for text in texts])
        self._known.update(zip(new, zip(margins.detach(), gradients, strict=True), strict=True))
        self.computed.update(texts)
