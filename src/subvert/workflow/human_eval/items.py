"""The texts that raters read, with the key to where each came from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from subvert.storage import store
from subvert.storage.cache import digest
from subvert.storage.metadata import RunMetadata
from subvert.tasks.tagging.span_goals import entity_in, is_entity
from subvert.tasks.tagging.tags import OUTSIDE, entity_types
from subvert.workflow.tables.grid import TableJob

ORIGINAL = "original"  # the source of a text that no attack made
LONGEST_TEXT = 30_000  # a spreadsheet's cell holds little more
KEY_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("item", "data", "source")),
        ("row", pa.int64()),
        *((name, pa.string()) for name in ("context", "text", "entity", "original", "label")),
    ]
)
OutcomeRow = Mapping[str, Any]


def draw_items(job: TableJob) -> tuple[list[dict[str, Any]], dict[str, list[str]]]:
    """Draw the texts to rate. Returns the key's rows, and each data set's labels.

    No row is shown twice, since one version of a text gives away another's changes.
    """
    items, labels = [], {}
    for data in dict.fromkeys(run["data"] for run in job["runs"] if run["outcomes"]):
        paths = {
            run["source"]: Path(run["outcomes"])
            for run in job["runs"]
            if run["data"] == data and run["outcomes"]
        }
        outcomes = {source: _shuffled(path, job["seed"]) for source, path in paths.items()}
        labels[data] = _choices(next(iter(paths.values())), next(iter(outcomes.values())))
        pool = _one_a_row([outcome for each in outcomes.values() for outcome in each])
        pool.sort(key=lambda outcome: digest(job["seed"], outcome["row"]))
        originals = pool[: min(job["texts"], len(pool) // 2)]
        items += [_item(data, ORIGINAL, outcome, outcome["text"]) for outcome in originals]
        shown = {outcome["row"] for outcome in originals}
        successes = {source: iter(each) for source, each in outcomes.items()}
        for _ in range(min(job["texts"], len(pool))):
            for source, left in successes.items():  # in turn, so that none takes all the rows
                if o := next(
                    (o for o in left if o["adversarial_text"] and o["row"] not in shown), None
                ):
                    shown.add(o["row"])
                    items.append(_item(data, source, o, o["adversarial_text"]))
    return items, labels


def _shuffled(path: Path, seed: int) -> list[OutcomeRow]:
    outcomes = store.read_table(path, "outcomes").to_pylist()
    usable = [
        o
        for o in outcomes
        if o["label"] and max(len(o["text"]), len(o["context"] or "")) <= LONGEST_TEXT
    ]
    return sorted(usable, key=lambda o: digest(seed, o["row"], o["token_start"]))


def _one_a_row(outcomes: Sequence[OutcomeRow]) -> list[OutcomeRow]:
    """Keep one outcome for each row. A sentence that is shown twice gives away its spelling."""
    first: dict[int, OutcomeRow] = {}
    for outcome in outcomes:
        first.setdefault(outcome["row"], outcome)
    return list(first.values())


def _choices(path: Path, outcomes: Sequence[OutcomeRow]) -> list[str]:
    labels = RunMetadata.read(path).victim.labels
    if any(map(is_entity, outcomes)):
        return [*entity_types(labels), OUTSIDE]
    return sorted(labels)


def _item(data: str, source: str, outcome: OutcomeRow, text: str) -> dict[str, Any]:
    start = outcome["token_start"]
    return {
        # The letter keeps a spreadsheet from reading the rest as a number.
        "item": "t" + digest(data, source, outcome["row"], start, text)[:10],
        **{"data": data, "source": source, "text": text, "original": outcome["text"]},
        **{key: outcome[key] for key in ("row", "context", "label")},
        "entity": None if start is None else entity_in(outcome, text),
    }
