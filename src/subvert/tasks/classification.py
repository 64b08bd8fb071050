"""Single texts with one label each. The other tasks inherit from here, and override what differs.

`Rows` knows a task's data, and `Head` how a model for it answers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from subvert.data.cells import label_in, text_in
from subvert.data.corpus import Corpus
from subvert.errors import InputError, first_line
from subvert.records import Example, Span, Target, Task
from subvert.tasks.asked_model import AskedModel
from subvert.tasks.goal import Clauses, Goal, Offsets
from subvert.tasks.goal_scope import GoalOptions, GoalScope
from subvert.tasks.labels import UnknownLabels, is_anonymous, label_mapping, with_model_labels
from subvert.tasks.mixups import Answers, best_fit, far_better_fit, order_caveats, pairs_of

if TYPE_CHECKING:
    from torch import Tensor

ROWS_ASKED = 200  # the rows that a model is asked about, to infer the order of its labels
COUNTS = ("row", "gold", "clean_found", "clean_right", "attacked_found", "attacked_right")


def count_table(rows: Sequence[Sequence[int]], columns: Sequence[str]) -> pa.Table:
    named = [dict(zip(columns, row, strict=True)) for row in rows]
    return pa.Table.from_pylist(named, pa.schema([(name, pa.int64()) for name in columns]))


class ClassGoal(Goal):
    """Break a single text or a pair by getting any other label, or a chosen one."""

    reads_offsets = False

    def __init__(self, target: Target, labels: tuple[str, ...]) -> None:
        super().__init__(target, labels)
        self.focus = Span(0, len(target.text))
        self.opposing = np.array([self.is_broken(label) for label in labels], bool)
        self.supporting = ~self.opposing
        self._clauses = Clauses([(0, 0)], np.array([[self.supporting] * 2]))

    def clauses(self, text: str, offsets: Offsets) -> Clauses:
        return self._clauses

    def prediction(self, text: str, offsets: Offsets, best: Sequence[int]) -> str:
        return self.labels[best[0]]


class LabelMatch(NamedTuple):
    corpus: Corpus  # in the model's terms, with a caveat for each guess
    mapping: Mapping[str, str]  # from the data's labels to the model's
    names: Mapping[str, str] = {}  # the tag of each output whose label does not say it
    by_order: bool = True  # whether the match may assume that both number their labels alike


class Head:
    """How a model for this task answers: its goals, its labels and what it is trained on."""

    goal_scope: ClassVar[type[GoalScope]] = GoalScope
    tasks: ClassVar[tuple[Task, ...]] = (Task.TEXT, Task.PAIR)
    architecture = "ForSequenceClassification"  # the suffix of the class's name in transformers
    per_token = False  # whether each position has outputs, or the text as a whole
    gives_sets = False  # whether an answer is a set of labels, and not one of them
    keeps_spaces = False  # whether an edit must leave a text's spaces as they are
    epochs, rate_factor = 3.0, 1  # fine-tuning's default length, and its learning rate's factor

    def goal(self, target: Target, labels: tuple[str, ...]) -> Goal:
        return ClassGoal(target, labels)

    def classes(self, labels: Iterable[str]) -> list[str]:
        """List the labels that a target can have, given the data's or the model's labels."""
        return list(labels)

    def label_columns(self, labels: Sequence[str]) -> Sequence[str]:
        """Name the labels that the data may give as a column of 0 and 1 each."""
        return ()

    def best_outputs(self, logits: Tensor) -> list[list[int]]:
        """Turn logits (batch, positions, labels) into each row's input to `Goal.prediction`."""
        return logits.argmax(-1).tolist()

    def defended(self, text: str, defence: Callable[[str], str]) -> str:
        return defence(text)

    def check_task(self, corpus: Corpus, model: str) -> None:
        if corpus.task not in self.tasks:
            raise InputError(
                f"{corpus.source} holds tagged tokens or spans, and {model} is not a tagger."
            )

    def for_goal(self, corpus: Corpus, goal: GoalOptions, given: Mapping[str, str]) -> Corpus:
        """Adapt the rows to the goal, before their labels are matched to the model's."""
        return corpus

    def match(
        self, corpus: Corpus, labels: Sequence[str], model: str, given: Mapping[str, str]
    ) -> LabelMatch:
        """Match the data's labels to the model's by name or index. `given` is --map-label."""
        mapping = label_mapping(corpus, labels, model, given)
        return LabelMatch(with_model_labels(corpus, labels, model, given), mapping)

    def match_with_answers(
        self, victim: AskedModel, corpus: Corpus, given: Mapping[str, str], labelled: bool = True
    ) -> LabelMatch:
        """Match the labels. If that fails, suggest a mapping from the model's answers."""
        if not labelled:
            return LabelMatch(corpus, {})
        try:
            return self.match(corpus, victim.labels, victim.name, given)
        except UnknownLabels as error:
            if len(corpus.used_labels()) > len(victim.labels):
                raise
            sample = corpus.labelled().sample(ROWS_ASKED, 0)
            pairs = zip(sample.examples, self.relabelled(victim, sample).examples, strict=True)
            answers = [(row.label or "", answered.label or "") for row, answered in pairs]
            fit = best_fit(answers, victim.labels)
            remedy = "" if fit.is_informative else ". If you know it, give it with --map-label."
            raise InputError(
                f"{first_line(error)}\nOn a sample of the rows, {fit}{remedy}"
            ) from None

    def order_doubts(
        self, victim: AskedModel, answers: Answers, mapping: Mapping[str, str], may_refuse: bool
    ) -> list[str]:
        """Return caveats, or raise an error, if the clean answers do not bear the mapping out."""
        if not (better := far_better_fit(answers, victim.labels, mapping)):
            return order_caveats(answers, victim.labels, mapping)
        right = sum(mapping[data_label] == answer for data_label, answer in answers)
        by_name = all(name.casefold() == label.casefold() for name, label in mapping.items())
        if may_refuse and (not by_name or is_anonymous(victim.labels)):
            raise InputError(
                f"The labels seem mixed up: {right} are right, and {better}\nAdd those flags, or "
                f"confirm {pairs_of(mapping)} with the same flag. In a workflow, give the pairs as "
                "the model's map_label."
            )
        # What the labels mean is settled here, so a mapping would only hide the model's fault.
        return [
            f"The model's labels seem mixed up: {right} of {better.rows} answers are right, and "
            f"{better.right} would be in another order. Check id2label in its config.json, or the "
            "order of `labels` for a function."
        ]

    def relabelled(self, victim: AskedModel, corpus: Corpus) -> Corpus:
        """Replace the rows' labels with the model's own answers."""
        answers = victim.predictions(Rows().targets(corpus), lenient=True)
        pairs = zip(corpus.examples, answers, strict=True)
        return replace(corpus, examples=[replace(e, label=label) for e, label in pairs])

    def counts(self, victim: AskedModel, corpus: Corpus, successes: Sequence[Any] = ()) -> pa.Table:
        """Count each row's gold, predicted and right labels. With one of each, F1 is accuracy."""
        targets = Rows().targets(corpus.labelled())
        answered = zip(targets, victim.predictions(targets), strict=True)
        rows = [(target.row, 1, 1, int(target.label == answer)) for target, answer in answered]
        return count_table(rows, COUNTS[:4])

    def proxy_labels(
        self, labels: Sequence[str], victim_labels: Sequence[str], names: Mapping[str, str]
    ) -> tuple[str, ...] | None:
        """Spell a proxy's labels as the victim does, in the proxy's order. None if they differ."""
        if sorted(map(str.casefold, labels)) != sorted(map(str.casefold, victim_labels)):
            return None
        spelling = {label.casefold(): label for label in victim_labels}
        spelling |= {label: label for label in victim_labels}  # an exact match comes first
        return tuple(spelling.get(label) or spelling[label.casefold()] for label in labels)

    def for_training(self, corpus: Corpus, labels: Sequence[str], model: str) -> Corpus:
        """Give a matched corpus the labels that this model should learn to predict."""
        return corpus.labelled()

    def wanted(
        self, example: Example, offsets: Offsets, index: Mapping[str, int]
    ) -> list[tuple[int, int]]:
        """List the training targets as (position, output). ALWAYS stands for no position."""
        return [(0, index[example.label or ""])]


class Rows:
    """The data of this task: its columns, and the targets in each row."""

    task = Task.TEXT
    head = Head()  # the head of a model that is trained on these rows
    # Each standard column, and the field of `Example` that holds it.
    columns: ClassVar[Mapping[str, str]] = {"text": "text", "label": "label"}
    cell_type = pa.string()  # of each of those columns
    counts: ClassVar[tuple[str, ...]] = ()  # the tables of counts that an audit stores
    one_target_per_row = True
    learns_test_labels = False  # whether a model needs outputs for labels that only test rows have

    @property
    def label_flag(self) -> str:
        return f"--{list(self.columns)[-1]}-column"

    def example(self, row: int, cell: Mapping[str, Any], names: Sequence[str]) -> Example:
        """Build an example from a row's cells. `names` gives the name of each numbered label."""
        return Example(row, text_in(cell["text"]), label_in(cell.get("label"), names))

    def check(self, examples: Sequence[Example], source: str) -> None:
        """Refuse rows that only seem to be of this task."""

    def targets(self, corpus: Corpus) -> list[Target]:
        return [
            Target(e.row, e.text, e.label, e.context, unrated=e.unrated) for e in corpus.examples
        ]

    def as_table(self, rows: Sequence[Example | None]) -> pa.Table:
        """Put rows into a table of the standard columns. None becomes a row of nulls."""
        cells = {name: [e and getattr(e, f) for e in rows] for name, f in self.columns.items()}
        return pa.table({name: pa.array(column, self.cell_type) for name, column in cells.items()})

    def premise_targets(self, corpus: Corpus) -> list[Target]:
        raise InputError(f"{corpus.source} holds no pairs, so it has no premise to edit.")
