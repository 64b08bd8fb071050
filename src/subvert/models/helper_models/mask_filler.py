"""Ask a pretrained masked LM which pieces could stand at a position."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch

from subvert.models.checkpoints import loading
from subvert.models.hardware.runtime import Runtime
from subvert.models.helper_models.helper import HelperNetwork
from subvert.models.helper_models.masked_lm import load_body_and_head
from subvert.models.inputs.subwords import NO_SPAN, Tokens
from subvert.scheduling.scheduler import Search
from subvert.text import compound_spans


class _Blank(NamedTuple):
    tokens: Tokens
    positions: Sequence[int]


class MaskFiller(HelperNetwork):
    def __init__(self, name: str, count: int, runtime: Runtime) -> None:
        """Load a model that proposes the `count` likeliest pieces for a position."""
        body, head = load_body_and_head(
            name, ". Name a model such as google-bert/bert-base-uncased."
        )
        super().__init__(name, body, runtime, runtime.dtype)
        self._head = loading.freeze(head, runtime.device, runtime.dtype)
        self._count, self._mask = min(count, len(self.tokenizer)), self.tokenizer.mask_token_id
        (example,) = self.subwords.encode(["a"])
        pieces = zip(example.tokens.ids, example.offsets, strict=True)
        self._first, self._last = (piece for piece, span in pieces if span == NO_SPAN)
        self._fill = self.operation(self._run_fill, lambda blank: len(blank.tokens.ids))
        self.cross_entropies = self.operation(self._run_cross_entropies, len)

    def likeliest(self, tokens: Tokens, positions: Sequence[int]) -> Search[list[list[int]]]:
        """List the likeliest pieces at each position, with nothing masked."""
        (pieces,) = yield from self._fill([_Blank(tokens, positions)])
        return pieces

    def between(self, left: str, right: str) -> Search[list[int]]:
        """List the likeliest pieces for a mask between two texts, each cut to fit the window."""
        before = self.subwords.last_ids(left.rstrip(" "))
        after = self.subwords.first_ids(right)
        room = self.subwords.window - 3
        before = before[max(0, len(before) - max(room // 2, room - len(after))) :]
        ids = [self._first, *before, self._mask, *after[: room - len(before)], self._last]
        (pieces,) = yield from self.likeliest(Tokens(ids, [0] * len(ids)), [1 + len(before)])
        return pieces

    def whole_words(self, pieces: Sequence[int]) -> list[str]:
        """Spell the pieces that are a word by themselves."""
        return [word for piece in pieces if (word := self.spell([piece]))]

    def spell(self, pieces: Sequence[int]) -> str | None:
        """Join the pieces into one word. Return None if they do not make exactly one."""
        known = [self.subwords.pieces[i] for i in pieces if i in self.subwords.pieces]
        if len(known) < len(pieces) or not known[0].starts_word:
            return None
        word = "".join(piece.text for piece in known)
        for before, after in pairwise(known):
            if after.starts_word and before.text[-1:].isalnum() and after.text[:1].isalnum():
                return None
        return word if compound_spans(word) == [(0, len(word))] else None

    def _run_fill(self, blanks: Sequence[_Blank]) -> list[list[list[int]]]:
        states = self.forward([blank.tokens for blank in blanks]).last_hidden_state
        wanted = torch.cat([row[list(b.positions)] for row, b in zip(states, blanks, strict=True)])
        best = self._head(wanted).topk(self._count).indices  # (positions, count)
        return [part.tolist() for part in best.split([len(b.positions) for b in blanks])]

    def _run_cross_entropies(self, words: Sequence[Sequence[int]]) -> list[float]:
        """Compute the mean cross-entropy of each word's pieces, read alone and unmasked."""
        states = self.forward([Tokens(ids, [0] * len(ids)) for ids in words]).last_hidden_state
        logits = self._head(states).float()  # (words, pieces, vocabulary)
        loss = torch.nn.functional.cross_entropy
        return [
            loss(row[: len(ids)], torch.tensor(ids, device=self.device)).item()
            for row, ids in zip(logits, words, strict=True)
        ]
