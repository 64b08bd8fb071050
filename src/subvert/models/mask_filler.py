"""A pretrained masked LM, asked which pieces could stand at a position."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from subvert.batching import Operation, Search, Tally
from subvert.models import loading
from subvert.models.attention import make_padding_harmless
from subvert.models.masked_lm import load_body_and_head
from subvert.models.padding import Batch
from subvert.models.runtime import Runtime
from subvert.models.subwords import NO_SPAN, Subwords, Tokens
from subvert.text import compound_spans


class _Blank(NamedTuple):
    tokens: Tokens
    positions: Sequence[int]


class MaskFiller:
    def __init__(self, name: str, count: int, runtime: Runtime) -> None:
        """Each position gets its `count` likeliest pieces."""
        parts = load_body_and_head(name, ". Name a model such as google-bert/bert-base-uncased.")
        self._body, self._head = (loading.freeze(p, runtime.device, runtime.dtype) for p in parts)
        tokenizer = loading.load_tokenizer(name)
        self.subwords = Subwords(tokenizer, loading.window_of(self._body.config, tokenizer))
        self._count, self._device = min(count, len(tokenizer)), runtime.device
        (example,) = self.subwords.encode(["a"])
        frame = [
            i for i, at in zip(example.tokens.ids, example.offsets, strict=True) if at == NO_SPAN
        ]
        (self._first, self._last), self._mask = frame, tokenizer.mask_token_id
        self._tally = Tally()
        may_pad = make_padding_harmless(self._body)
        self._fill = Operation(
            self._run_fill, lambda blank: len(blank.tokens.ids), self._tally, may_pad=may_pad
        )
        self.surprise = Operation(self._run_surprise, len, self._tally, may_pad=may_pad)

    def likeliest(self, tokens: Tokens, positions: Sequence[int]) -> Search[list[list[int]]]:
        """For each position, with nothing masked."""
        (found,) = yield from self._fill([_Blank(tokens, positions)])
        return found

    def between(self, left: str, right: str) -> Search[list[int]]:
        """For a mask between two texts, each cut to fit the window."""
        before = self.subwords.last_ids(left.rstrip(" "))
        after = self.subwords.first_ids(right)
        room = self.subwords.window - 3
        before = before[max(0, len(before) - max(room // 2, room - len(after))) :]
        ids = [
            self._first,
            *before,
            self._mask,
            *after[: room - len(before)],
            self._last,
        ]
        (found,) = yield from self.likeliest(Tokens(ids, [0] * len(ids)), [1 + len(before)])
        return found

    def whole_words(self, pieces: Sequence[int]) -> list[str]:
        """Those of the pieces that are a word by themselves."""
        return [word for piece in pieces if (word := self.spell([piece]))]

    def spell(self, pieces: Sequence[int]) -> str | None:
        """The one word that the pieces make, if they do."""
        found = [self.subwords.pieces[i] for i in pieces if i in self.subwords.pieces]
        if len(found) < len(pieces) or not found[0].starts_word:
            return None
        word = "".join(piece.text for piece in found)
        for before, after in pairwise(found):
            if after.starts_word and before.text[-1:].isalnum() and after.text[:1].isalnum():
                return None
        return word if compound_spans(word) == [(0, len(word))] else None

    def _states(self, sequences: Sequence[Tokens]) -> Tensor:
        batch = Batch.of(sequences, self.subwords, self._device)
        self._tally.forward += len(sequences)
        return self._body(**batch.inputs()).last_hidden_state  # (batch, length, width)

    @torch.no_grad()
    def _run_fill(self, blanks: Sequence[_Blank]) -> list[list[list[int]]]:
        states = self._states([blank.tokens for blank in blanks])
        wanted = torch.cat([row[list(b.positions)] for row, b in zip(states, blanks, strict=True)])
        best = self._head(wanted).topk(self._count).indices  # (positions, count)
        return [part.tolist() for part in best.split([len(b.positions) for b in blanks])]

    @torch.no_grad()
    def _run_surprise(self, words: Sequence[Sequence[int]]) -> list[float]:
        """The mean cross-entropy of each run of pieces, read alone and unmasked."""
        logits = self._head(self._states([Tokens(ids, [0] * len(ids)) for ids in words])).float()
        loss = torch.nn.functional.cross_entropy
        return [
            loss(row[: len(ids)], torch.tensor(ids, device=self._device)).item()
            for row, ids in zip(logits, words, strict=True)
        ]
