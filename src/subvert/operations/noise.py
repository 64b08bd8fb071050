"""Ask a victim about randomly changed texts. There is no search."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from subvert.errors import InputError
from subvert.models.victim import Victim
from subvert.noisy_text.drawing import Noisy, noisy
from subvert.noisy_text.settings import NoiseSettings
from subvert.operations.clean_answers import CleanAnswers
from subvert.operations.terminal import Terminal
from subvert.records import Target
from subvert.storage import store

MOST_ANSWERS, MOST_CHARACTERS = 5_000_000, 2**30
_OF_A_TARGET = (
    "row",
    "text",
    "context",
    "token_start",
    "token_end",
    "char_start",
    "char_end",
    "label",
)
_SCHEMA = pa.schema(
    {
        **{name: store.OUTCOME_SCHEMA.field(name).type for name in _OF_A_TARGET},
        **{"kind": pa.string(), "rate": pa.float64(), "draw": pa.int64()},
        **dict.fromkeys(("noisy_text", "prediction", "noisy_prediction"), pa.string()),
        **{"words": pa.int64(), "words_changed": pa.int64(), "can_change": pa.bool_()},
    }
)


def check_size(targets: Sequence[Target], settings: NoiseSettings) -> None:
    each = len(settings.pairs) * settings.draws
    characters = each * sum(len(target.text) for target in targets)
    if each * len(targets) > MOST_ANSWERS or characters > MOST_CHARACTERS:
        raise InputError(
            f"That makes {each * len(targets):,} noisy texts of {characters:,} characters, and the "
            f"limits are {MOST_ANSWERS:,} and {MOST_CHARACTERS:,}. Add --limit."
        )


def noise_table(
    victim: Victim, clean: CleanAnswers, settings: NoiseSettings, seed: int, terminal: Terminal
) -> pa.Table:
    """A row for each labelled target, kind, rate and draw."""
    targets = [target for target in clean.targets if target.label is not None]
    parts = [
        pa.Table.from_pylist(
            _rows(victim, targets, clean.predictions, *pair, settings.draws, seed), _SCHEMA
        )
        for pair in terminal.track(settings.pairs, "noise", len(settings.pairs))
    ]
    return pa.concat_tables(parts)


def write_noise(path: Path, table: pa.Table, victim: Victim, about: Mapping[str, Any]) -> None:
    store.write_table(path, table, "noise", {"victim": victim.describe(), **about})


def _rows(
    victim: Victim,
    targets: Sequence[Target],
    clean: Mapping[Target, str],
    kind: str,
    rate: float,
    draws: int,
    seed: int,
) -> list[dict[str, Any]]:
    @cache  # a row's entities share it
    def drawn(text: str, draw: int) -> Noisy:
        return noisy(text, kind, rate, draw, seed, victim.head.keeps_spaces)

    cases = [(t, draw, drawn(t.text, draw)) for t in targets for draw in range(draws)]
    asked = [(t, version.text) for t, _, version in cases if version.text != t.text]
    # A name in capitals is the same secret, though each of its letters was written anew.
    judged = [replace(t, aim=replace(t.aim, written_too=True)) for t, _ in asked]
    said = victim.predictions(judged, [text for _, text in asked], lenient=True)
    answers = dict(zip(asked, said, strict=True))
    return [
        {
            **{name: getattr(target, name) for name in _OF_A_TARGET},
            **{"kind": kind, "rate": rate, "draw": draw, "noisy_text": version.text},
            "prediction": clean.get(target),
            "noisy_prediction": answers.get((target, version.text), clean.get(target)),
            **{"words": version.words, "words_changed": version.changed},
            "can_change": version.can_change,
        }
        for target, draw, version in cases
    ]
