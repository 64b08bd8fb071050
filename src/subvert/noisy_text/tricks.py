"""A trick is one change that is made to any text in the same way. `subvert tricks` finds them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from pydantic import TypeAdapter

from subvert.errors import InputError, first_line
from subvert.storage import store
from subvert.text import needed_spans

FILE_KIND, FILE_NAME = "tricks", "tricks.json"


class TrickKind(StrEnum):
    APPENDED = "appended"
    PREFIXED = "prefixed"
    SUBSTITUTED = "substituted"


@dataclass(frozen=True)
class Trick:
    kind: TrickKind
    label: str  # of the texts that it was found for
    words: tuple[str, ...] = ()
    letters: Mapping[str, str] = field(default_factory=dict)  # from each letter to its stand-in

    def apply(self, text: str) -> str:
        """Change the text. A substitution leaves links, addresses and numbers as they are."""
        if self.kind is TrickKind.APPENDED:
            return " ".join([text, *self.words])
        if self.kind is TrickKind.PREFIXED:
            return " ".join([*self.words, text])
        table = {ord(old): new for old, new in self.letters.items()}
        parts, done = [], 0
        for start, end in needed_spans(text):  # they may overlap
            parts += [text[done:start].translate(table), text[max(start, done) : end]]
            done = max(done, end)
        return "".join([*parts, text[done:].translate(table)])

    def __str__(self) -> str:
        pairs = (f"{old}→{new}" for old, new in self.letters.items() if not old.isupper())
        return " ".join([*self.words, *pairs])


def read_tricks(path: Path) -> list[Trick]:
    """Read a tricks.json, or the one in a folder."""
    path = path / FILE_NAME if path.is_dir() else path
    try:
        saved = json.loads(path.read_bytes())
        if saved["kind"] != FILE_KIND:
            raise ValueError(f"it holds {saved['kind']}")
        store.check_version(path, saved["format_version"])
        tricks = TypeAdapter(list[Trick]).validate_python(saved["tricks"])
        if any(len(old) != 1 for trick in tricks for old in trick.letters):
            raise ValueError("each key of `letters` must be one character")
        if not tricks:
            raise ValueError("it holds no trick")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"Cannot read {path} as tricks ({first_line(error)}). `subvert tricks` writes them."
        ) from None
    return tricks
