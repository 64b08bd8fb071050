"""Share out the user's rows between training, validation and judging. No text has two roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from subvert.audit.clean_marks import goal_is_narrowed
from subvert.data.corpus import Corpus
from subvert.errors import InputError
from subvert.models.checkpoints.card import ModelCard
from subvert.operations.options import AttackOptions
from subvert.operations.source import Source
from subvert.records import Example
from subvert.tasks.catalogue import ROWS
from subvert.tasks.classification import LabelMatch
from subvert.tasks.labels import with_minus_one

JUDGED_ROWS = 200
_HELD_OUT_SHARE = 0.2  # the most of DATA that becomes test rows, without --test
_MAX_VALIDATED, _VALIDATED_PER_MINUTE = 1000, 25
_VALIDATION_SHARE = 0.1  # the most of the training rows
_MIN_SPARE = 200  # fewer test rows could not show a loss of a few points


@dataclass(frozen=True)
class SharedRows:
    """The rows in each role. All but the judged ones have been given the model's labels."""

    train: Corpus
    unlabelled: Sequence[Example]
    validation: Corpus
    judged: Corpus
    labels: tuple[str, ...]  # the model's, with a tagger's numbered ones named as in the data
    tag_names: Mapping[str, str]
    in_model_terms: AttackOptions  # the judge's options, with the goal in those labels


def share_rows(
    data: Corpus,
    test: Corpus | None,
    unlabelled: Source | None,
    card: ModelCard,
    judge: AttackOptions,
    minutes: float,
) -> SharedRows:
    train, test = _train_and_test(data, test, judge)
    judged, spare = _judged_and_spare(test, minutes, judge)
    match = _matched(train, card, judge)
    labels = tuple(match.names.get(label, label) for label in card.labels)
    options = judge.in_model_terms(labels, match.mapping)
    card.head.goal_scope(card.name, labels, options)  # refuses a wrong goal before the training
    if spare:
        validation = _matched(spare, card, judge).corpus
    else:
        validation = _validation_rows(match.corpus, minutes, judge.seed)
    train = card.head.for_training(match.corpus.without(validation), labels, card.name)
    if not train.examples:
        raise InputError(f"{train.source} has no labelled row to train on beside those held out.")
    others = _unlabelled_rows(unlabelled, card, [train, validation, test], judge.seed)
    return SharedRows(train, others, validation, judged, labels, match.names, options)


def _matched(rows: Corpus, card: ModelCard, judge: AttackOptions) -> LabelMatch:
    rows = with_minus_one(rows, [*card.labels, *judge.map_label])
    return card.head.match(rows, card.labels, card.name, judge.map_label)


def _train_and_test(
    corpus: Corpus, test: Corpus | None, judge: AttackOptions
) -> tuple[Corpus, Corpus]:
    for rows in filter(None, (corpus, test)):
        if not rows.has_labels:
            flag = ROWS[rows.task].label_flag
            raise InputError(f"Hardening needs labels. Name those of {rows.source} with {flag}.")
    if test is None:
        count = min(judge.limit or JUDGED_ROWS, int(_HELD_OUT_SHARE * len(corpus.examples)))
        test = corpus.sample(max(1, count), judge.seed)
    return corpus.without(test), test


def _judged_and_spare(
    test: Corpus, minutes: float, judge: AttackOptions
) -> tuple[Corpus, Corpus | None]:
    """Take validation rows from those test rows that judging does not need, if there are enough.

    The old model has usually learned the training rows by heart, so on those the new one seems to
    lose far more than it does.
    """
    judged = test.labelled().sample(judge.limit, judge.seed)
    spare = test.labelled().without(judged)
    needs_one_class = goal_is_narrowed(judge) or judge.positive  # whose rows may be anywhere
    if needs_one_class or len(spare.examples) < _MIN_SPARE:
        return test, None
    return judged, spare.sample(_most_validated(minutes), judge.seed)


def _validation_rows(train: Corpus, minutes: float, seed: int) -> Corpus:
    labelled = train.labelled()
    share = int(_VALIDATION_SHARE * len(labelled.examples))
    return labelled.sample(min(share, _most_validated(minutes)), seed)


def _unlabelled_rows(
    source: Source | None, card: ModelCard, taken: Sequence[Corpus], seed: int
) -> list[Example]:
    """Read the rows without their labels, and drop each text that the `taken` rows have too."""
    if source is None:
        return []
    rows, task = source.for_model(card), taken[0].task
    if rows.task is not task:
        raise InputError(f"{rows.source} holds {rows.task} data, and not {task} data.")
    if not (others := reduce(Corpus.without, taken, rows).sample(None, seed).examples):
        raise InputError(f"{rows.source} has no text that the other rows lack.")
    return [replace(row, label=None, tags=()) for row in others]


def _most_validated(minutes: float) -> int:
    return int(min(_MAX_VALIDATED, _VALIDATED_PER_MINUTE * minutes))
