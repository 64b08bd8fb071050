"""Ask a victim about randomly changed texts. There is no search."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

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
from subvert.text import chunk_spans

MOST_ANSWERS, MOST_CHARACTERS = 5_000_000, 2**30
_TARGET_COLUMNS = (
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
        **{name: store.OUTCOME_SCHEMA.field(name).type for name in _TARGET_COLUMNS},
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
    victim: Victim,
    clean: CleanAnswers,
    settings: NoiseSettings,
    seed: int,
    terminal: Terminal,
    disguises: Sequence[Disguise] = (),
) -> pa.Table:
    """Make a row for each labelled target, kind, rate and draw."""
    targets = [target for target in clean.targets if target.label is not None]
    answers = SteadyAnswers(victim, clean.predictions)
    pairs = settings.pairs_for_a_filter if victim.positive else settings.pairs
    pairs = [] if disguises and not settings.kind else pairs
    parts = [
        pa.Table.from_pylist(_rows(answers, targets, *pair, settings.draws, seed), _SCHEMA)
        for pair in terminal.track(pairs, "noise", len(pairs))
    ]
    for each in aimed(disguises, victim.labels, victim.positive):
        rows = _rows(answers, targets, each.name, 1.0, settings.draws, seed, each)
        if each.label and not victim.positive:  # a trick is judged on the class that it is for
            rows = [row for row in rows if row["label"] == each.label]
        parts.append(pa.Table.from_pylist(rows, _SCHEMA))
    return pa.concat_tables(parts)


def answer_caveats(victim: Victim, table: pa.Table) -> list[str]:
    """Say what was odd about a function's answers to the noisy texts."""
    caveats = []
    if not victim.answers_repeat:
        caveats.append(
            "The model's answers do not repeat: it gave two answers to the same text. So each text "
            "was sent several times, and its commonest answer counts."
        )
    answers = set(table["noisy_prediction"].unique().drop_null().to_pylist())
    known = {*victim.true_labels, *table["label"].unique().to_pylist()}
    if victim.true_labels and (unknown := sorted(answers - known)):
        caveats.append(
            f"Some texts got {listing(unknown, 3)} each time that they were sent. That is no label "
            "of the data, and counts as wrong."
        )
    return caveats


def write_noise(path: Path, table: pa.Table, victim: Victim, details: Mapping[str, Any]) -> None:
    store.write_table(path, table, "noise", {"victim": victim.describe(), **details})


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
    answers, clean = steady.to_changed_texts(asked), steady.clean
    return [
        {
            **{name: getattr(target, name) for name in _TARGET_COLUMNS},
            **{"kind": kind, "rate": rate, "draw": draw, "noisy_text": version.text},
            "prediction": clean.get(target),
            "noisy_prediction": answers.get((target, version.text), clean.get(target)),
            **{"words": version.words, "words_changed": version.changed},
            "can_change": version.can_change,
        }
        for target, draw, version in cases
    ]
