"""One interface to WordPiece, byte-level BPE and SentencePiece tokenizers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import regex
from tokenizers import Tokenizer, decoders

from subvert.errors import InputError
from subvert.records import Span

NO_SPAN = (-1, -1)
_BREAK = regex.compile(r"[\s\u3001\u3002\uff0c]")  # a space, or a Chinese comma or full stop
_SPARE_TOKENS = 16  # kept past the window, so that a cut changes none inside it
_LONGEST_PIECE = 20  # characters, nearly always
_UNWRITABLE = regex.compile(r"[\s\p{C}\ufffd]|^\[unused\d+\]$|^<0x..>$")


class Piece(NamedTuple):
    text: str  # as it reads, with no marker
    starts_word: bool


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: Sequence[int]
    type_ids: Sequence[int]


class Encoding:
    """A tokenised input. Its offsets are worked out only when they are first read."""

    def __init__(self, encoding: Any, field_index: int) -> None:
        self._encoding = encoding
        self._field_index = field_index
        self.tokens = Tokens(encoding.ids, encoding.type_ids)

    @property
    def truncated(self) -> bool:
        return bool(self._encoding.overflowing)

    @cached_property
    def offsets(self) -> list[tuple[int, int]]:
        """Give each position's span in the attacked field, and NO_SPAN for all other positions."""
        pairs = zip(self._encoding.offsets, self._encoding.sequence_ids, strict=True)
        return [span if field == self._field_index else NO_SPAN for span, field in pairs]

    @property
    def seen_span(self) -> Span:
        """Give the part of the attacked field that fits the model's window."""
        spans = [span for span in self.offsets if span != NO_SPAN]
        return Span(spans[0][0], spans[-1][1]) if spans else Span(0, 0)

    @property
    def context_length(self) -> int:
        """Count positions outside the attacked field: control tokens and a pair's other text."""
        return self.offsets.count(NO_SPAN)

    def positions_in(self, span: Span) -> list[int]:
        return [p for p, (a, b) in enumerate(self.offsets) if a < span.end and span.start < b]


class Subwords:
    def __init__(self, tokenizer: Any, window: int) -> None:
        # A copy, so that our truncation does not leak into the user's tokenizer.
        self._definition = tokenizer.backend_tokenizer.to_str()
        self._backend = Tokenizer.from_str(self._definition)
        self._backend.no_padding()
        self._backend.enable_truncation(window, direction=tokenizer.truncation_side)
        self._backend.encode_special_tokens = tokenizer.split_special_tokens
        self._special_ids = {*tokenizer.all_special_ids, *tokenizer.added_tokens_decoder}
        self.name: str = tokenizer.name_or_path
        self.window = window
        self._keeps_start = tokenizer.truncation_side == "right"
        # The count is cached, since a search's texts share their start or their frozen field.
        self._count = lru_cache(maxsize=64)(lambda text: len(self._uncut_ids(text)))
        self.pad_id: int = tokenizer.pad_token_id or 0
        self.mask_id: int | None = tokenizer.mask_token_id
        self.mask_token: str | None = None if self.mask_id is None else tokenizer.mask_token
        # Llama's and Gemma's normalisers replace spaces by a mark, and may put one before a text.
        sample = self._backend.normalizer.normalize_str("a a") if self._backend.normalizer else ""
        self._marks_spaces = "▁" in sample
        self._prefix = "▁" if sample.startswith("▁") else ""
        self.uses_type_ids = "token_type_ids" in tokenizer.model_input_names

    def encode(
        self,
        inputs: Sequence[str | tuple[str, str]],
        field_index: int = 0,
        with_offsets: bool = True,
    ) -> list[Encoding]:
        """Tokenise texts or pairs. Without offsets it is faster, but only `tokens` is valid."""
        needed = [
            self._shortened(i) if isinstance(i, str) else self._shortened_pair(*i) for i in inputs
        ]
        encode = self._backend.encode_batch if with_offsets else self._backend.encode_batch_fast
        return [Encoding(encoding, field_index) for encoding in encode(needed)]

    def first_ids(self, text: str) -> list[int]:
        """Tokenise a window's worth of the text's start, with no control tokens."""
        return self._uncut_ids(text[: _LONGEST_PIECE * self.window])[: self.window]

    def last_ids(self, text: str) -> list[int]:
        return self._uncut_ids(text[-_LONGEST_PIECE * self.window :])[-self.window :]

    def _shortened(self, text: str, more: int = 0) -> str:
        """Cut a long text at a break past the window, so that the rest is not tokenised."""
        wanted = max(self.window, more) + _SPARE_TOKENS
        stop = 6 * wanted  # about enough characters of English
        while self._keeps_start and (match := _BREAK.search(text, stop, max(stop, len(text) // 2))):
            if self._count(start := text[: match.start()]) >= wanted:
                return start
            stop = 2 * match.start()
        return text

    def _shortened_pair(self, first: str, second: str) -> tuple[str, str]:
        """Cut both texts of a pair. The library pairs all their overflows, which is quadratic."""
        starts = [self._shortened(first), self._shortened(second)]
        if starts != [first, second] and min(map(self._count, starts)) > self.window // 2 - 3:
            # The longer field gets the window's odd place, so it must stay the longer.
            longer = int(self._count(first) <= self._count(second))
            starts[longer] = self._shortened(
                (first, second)[longer], self._count(starts[1 - longer])
            )
        return starts[0], starts[1]

    def _uncut_ids(self, text: str) -> list[int]:
        return self._uncut.encode_batch_fast([text], add_special_tokens=False)[0].ids

    @cached_property
    def _uncut(self) -> Tokenizer:
        backend = Tokenizer.from_str(self._definition)
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = self._backend.encode_special_tokens
        return backend

    def bare_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Tokenise the texts with no control tokens round them, and no offsets."""
        return [e.ids for e in self._backend.encode_batch_fast(texts, add_special_tokens=False)]

    def spells_its_span(self, piece_id: int, span_text: str) -> bool:
        """Tell whether a piece spells its span. An unknown token, byte or ligature does not."""
        piece = self.pieces.get(piece_id)
        return piece is not None and "" != piece.text == self.normalise(span_text.lstrip())

    def normalise(self, text: str) -> str:
        normaliser = self._backend.normalizer
        plain = normaliser.normalize_str(text) if normaliser else text
        return plain.removeprefix(self._prefix).replace("▁", " ") if self._marks_spaces else plain

    @cached_property
    def lowercases(self) -> bool:
        return self.normalise("A") == self.normalise("a")

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return self._backend.get_vocab()

    @cached_property
    def pieces(self) -> dict[int, Piece]:
        """Map ids to the pieces that can be written in a text: no control tokens or lone bytes."""
        read = self._piece_reader()
        by_id = sorted((i, read(token)) for token, i in self.vocabulary.items())
        return {
            i: piece
            for i, piece in by_id
            if i not in self._special_ids and not _UNWRITABLE.search(piece.text)
        }

    @cached_property
    def piece_ids(self) -> dict[Piece, int]:
        return {piece: i for i, piece in self.pieces.items()}

    def _piece_reader(self) -> Any:
        definition = json.loads(self._definition)
        model, splitter = definition["model"], json.dumps(definition["pre_tokenizer"])
        if model["type"] == "WordPiece":
            mark = model["continuing_subword_prefix"]
            return lambda token: Piece(token.removeprefix(mark), not token.startswith(mark))
        if "ByteLevel" in splitter:
            decoder = decoders.ByteLevel()
            return lambda token: Piece(decoder.decode([token.removeprefix("Ġ")]), token[0] == "Ġ")
        if "Metaspace" in splitter or self._marks_spaces:
            return lambda token: Piece(token.removeprefix("▁"), token[0] == "▁")
        raise InputError(
            f"The tokenizer of {self.name} is not WordPiece, byte-level BPE or SentencePiece."
        )
