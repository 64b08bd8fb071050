"""Record whether a model answers each unedited row rightly, for the gate to compare.

The record also covers rows that the attack leaves out, as it does under `--from-label`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from subvert.data.corpus import Corpus
from subvert.models.victims.victim import Victim
from subvert.operations.options import AttackOptions
from subvert.records import Example, Target
from subvert.storage import store
from subvert.storage.cache import digest
from subvert.tasks.catalogue import targets_of
from subvert.tasks.marks import Mark, MarkKind, Predictions, classes_in, span_marks, target_marks

ROWS_PER_CLASS = 20


def _without_narrowing(options: AttackOptions) -> AttackOptions:
    return options.changed(from_label=(), to_label=None, drop="one", first_tag=False)


def goal_is_narrowed(options: AttackOptions) -> bool:
    """Say whether the goal leaves some rows, labels or parts of an entity out of an audit."""
    return bool(options.from_label or options.to_label or options.first_tag)


def clean_marks(
    victim: Victim,
    corpus: Corpus,
    options: AttackOptions,
    known: Predictions | None = None,
    add_rare_classes: bool = True,
) -> pd.DataFrame:
    """Ask the victim about a sample of the corpus, which is in its labels, and mark the answers.

    A random sample can miss a rare class, so rows are added until each class has
    `ROWS_PER_CLASS`, or all that there are. The column `sampled` is false for those.
    `known` holds answers that need not be asked for again.
    """
    shuffled = corpus.sample(None, options.seed).examples
    size = options.limit or len(shuffled)
    extra = _rows_of_rare_classes(shuffled[:size], shuffled[size:]) if add_rare_classes else []
    rows = replace(corpus, examples=[*shuffled[:size], *extra]).labelled()
    goal = victim.head.goal_scope(victim.name, victim.labels, _without_narrowing(options))
    applied = map(goal.applied, targets_of(rows, options.edit_premise))
    predictions = _predictions(victim, [t for t in applied if t and t.label], known or {})
    marks, failed = list(target_marks(victim, predictions)), False
    try:
        marks += span_marks(victim, rows.examples, predictions, options.leak)
    except Exception:  # the model's own error, which bars a pass like any other
        failed = True
    marks += (
        Mark(MarkKind.ROW, e.row, failed=failed, value=digest(e.text, e.context))
        for e in rows.examples
    )
    table = pd.DataFrame(marks, columns=Mark._fields).astype({"kind": str})
    return table.assign(sampled=~table["row"].isin([example.row for example in extra]))


def write_marks(path: Path, marks: pd.DataFrame) -> None:
    store.write_table(path, pa.Table.from_pandas(marks, preserve_index=False), "marks")


def _rows_of_rare_classes(sample: Sequence[Example], rest: Sequence[Example]) -> list[Example]:
    counts, added = Counter(label for e in sample for label in classes_in(e)), []
    for example in rest:
        classes = classes_in(example)
        if any(counts[label] < ROWS_PER_CLASS for label in classes):
            counts.update(classes)
            added.append(example)
    return added


def _predictions(victim: Victim, targets: Sequence[Target], known: Predictions) -> Predictions:
    # What an attack aims for does not change the answer to a clean text.
    answers = {
        replace(target, aim=replace(target.aim, to_label=None, drop_all=False)): answer
        for target, answer in known.items()
    }
    missing = [target for target in targets if target not in answers]
    answers.update(zip(missing, victim.predictions(missing, lenient=True), strict=True))
    return {target: answers[target] for target in targets}
