"""Ask a victim about randomly changed texts. There is no search."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from subvert.errors import InputError, listing
from subvert.models.victims.victim import Victim
from subvert.noisy_text.drawing import WHOLE_DISGUISES, Noisy, noisy
from subvert.noisy_text.settings import NoiseSettings
from subvert.operations.clean_answers import CleanAnswers
from subvert.operations.disguising import Disguise, aimed
from subvert.operations.steady_answers import SteadyAnswers
from subvert.operations.terminal import Terminal
from subvert.records import Target
from subvert.storage import store
from subvert.storage.frames import frame_of
from subvert.text import chunk_spans

MAX_ANSWERS, MAX_CHARACTERS = 5_000_000, 2**30
_PLACE_COLUMNS = ("token_start", "token_end", "char_start", "char_end")
_TARGET_COLUMNS = ("row", "text", "context", *_PLACE_COLUMNS, "label")
_SCHEMA = pa.schema(
    [
        *map(store.OUTCOME_SCHEMA.field, _TARGET_COLUMNS),
        ("kind", pa.string()),
        ("rate", pa.float64()),
        ("draw", pa.int64()),
        ("noisy_text", pa.string()),
        ("prediction", pa.string()),
        ("noisy_prediction", pa.string()),
        ("words", pa.int64()),
        ("words_changed", pa.int64()),
        ("can_change", pa.bool_()),
    ]
)


def check_size(targets: Sequence[Target], settings: NoiseSettings) -> None:
    each = len(settings.pairs) * settings.draws
    characters = each * sum(len(target.text) for target in targets)
    if each * len(targets) > MAX_ANSWERS or characters > MAX_CHARACTERS:
        raise InputError(
            f"That makes {each * len(targets):,} noisy texts of {characters:,} characters, and the "
            f"limits are {MAX_ANSWERS:,} and {MAX_CHARACTERS:,}. Add --limit."
        )


def noise_table(
    victim: Victim,
    clean: CleanAnswers,
    settings: NoiseSettings,
    seed: int,
    terminal: Terminal,
    disguises: Sequence[Disguise] = (),
) -> pd.DataFrame:
    """Make a row for each labelled target, kind, rate and draw."""
    targets = [target for target in clean.targets if target.label is not None]
    answers = SteadyAnswers(victim, clean.predictions)
    pairs = settings.pairs_for_a_filter if victim.positive else settings.pairs
    pairs = [] if disguises and not settings.kind else pairs

    def rows_of_each_kind() -> Iterator[list[dict[str, Any]]]:
        for kind, rate in terminal.track(pairs, "noise", len(pairs)):
            yield _rows(answers, targets, kind, rate, settings.draws, seed)
        for each in aimed(disguises, victim.labels, victim.positive):
            rows = _rows(answers, targets, each.name, 1.0, settings.draws, seed, each)
            is_for_one_class = each.label and not victim.positive  # as a trick is
            yield [row for row in rows if not is_for_one_class or row["label"] == each.label]

    return frame_of(
        pa.Table.from_pylist(rows[group], _SCHEMA)
        for rows in rows_of_each_kind()
        for group in store.row_groups([row["text"] for row in rows])
    )


def answer_caveats(victim: Victim, table: pd.DataFrame) -> list[str]:
    """Say what was odd about a function's answers to the noisy texts."""
    caveats = []
    if not victim.answers_repeat:
        caveats.append(
            "The model's answers do not repeat: it gave two answers to the same text. So each text "
            "was sent several times, and its commonest answer counts."
        )
    answers, known = set(table["noisy_prediction"].dropna()), {*victim.true_labels, *table["label"]}
    if victim.true_labels and (unknown := sorted(answers - known)):
        caveats.append(
            f"Some texts got {listing(unknown, 3)} each time that they were sent. That is not a "
            "label of the data, and counts as wrong."
        )
    return caveats


def write_noise(path: Path, table: pd.DataFrame, victim: Victim, about: Mapping[str, Any]) -> None:
    groups = store.row_groups(table["text"].tolist())
    parts = (pa.Table.from_pandas(table[group], _SCHEMA, preserve_index=False) for group in groups)
    store.write_tables(path, parts, "noise", {"victim": victim.describe(), **about})


def _rows(
    steady: SteadyAnswers,
    targets: Sequence[Target],
    kind: str,
    rate: float,
    draws: int,
    seed: int,
    disguise: Disguise | None = None,
) -> list[dict[str, Any]]:
    is_evasion = bool(steady.victim.positive) and kind in WHOLE_DISGUISES

    @cache  # the entities of one row share each noisy text
    def drawn(text: str, draw: int) -> Noisy:
        if disguise is not None:
            new, words = disguise.apply(text, seed), len(chunk_spans(text))
            return Noisy(new, words, words if new != text else 0, new != text)
        return noisy(text, kind, rate, draw, seed, steady.victim.head.keeps_spaces, is_evasion)

    cases = [(t, draw, drawn(t.text, draw)) for t in targets for draw in range(draws)]
    asked = [(t, version.text) for t, _, version in cases if version.text != t.text]
    answers, clean = steady.about(asked), steady.clean
    return [
        {
            **{name: getattr(target, name) for name in _TARGET_COLUMNS},
            "kind": kind,
            "rate": rate,
            "draw": draw,
            "noisy_text": version.text,
            "prediction": clean.get(target),
            "noisy_prediction": answers.get((target, version.text), clean.get(target)),
            "words": version.words,
            "words_changed": version.changed,
            "can_change": version.can_change,
        }
        for target, draw, version in cases
    ]
