"""Search for tricks on some rows of each class, and keep the other rows to judge them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from subvert.attacks.tricks.search import MAX_ROWS, TrickSearch
from subvert.errors import InputError
from subvert.models.victims.victim import Victim
from subvert.noisy_text.tricks import Trick, TrickKind
from subvert.operations.clean_answers import CleanAnswers
from subvert.operations.steady_answers import SteadyAnswers
from subvert.operations.terminal import Terminal
from subvert.records import Target

_MIN_CALLS = 40  # for one search
_OTHER_TEXTS = 5000  # from which a search takes its words


@dataclass(frozen=True)
class SplitClass:
    """The rows of one class. No row that judges has the wording of one that is searched."""

    searched: Sequence[Target]
    judging: Sequence[Target]
    other_texts: Sequence[str]  # of the other classes


def check_takes_tricks(victim: Victim) -> None:
    if victim.head.per_token:
        raise InputError(f"{victim.name} is a tagger. Tricks and disguises are for classifiers.")
    if victim.head.gives_sets:
        raise InputError(f"{victim.name} gives several labels. Choose one with --positive.")


def split_classes(clean: CleanAnswers, seed: int) -> dict[str, SplitClass]:
    """Give the search up to half of each class's rows. The model's answers play no part."""
    everything, classes = clean.all_rows.labelled().sample(None, seed), {}
    by_row = {target.row: target for target in clean.targets if target.label}
    for label in sorted({target.label or "" for target in by_row.values()}):
        members = [e for e in clean.sample.examples if e.label == label and e.row in by_row]
        searched = replace(clean.sample, examples=members[: min(MAX_ROWS, len(members) // 2)])
        judging = replace(clean.sample, examples=members).without(searched)
        others = [e.text for e in everything.examples if e.label != label][:_OTHER_TEXTS]
        if searched.examples and judging.examples:
            rows = ([by_row[e.row] for e in part.examples] for part in (searched, judging))
            classes[label] = SplitClass(next(rows), next(rows), others)
    return classes


def search_tricks(
    victim: Victim,
    classes: Mapping[str, SplitClass],
    predictions: Mapping[Target, str],
    most_words: int,
    seed: int,
    terminal: Terminal,
    kept_calls: int = 0,
) -> list[Trick]:
    """Find a trick of each kind for each class. The searches share all but `kept_calls` equally."""
    right = {
        label: rows
        for label, split in classes.items()
        if (rows := [target for target in split.searched if predictions.get(target) == label])
    }
    jobs, tricks = list(product(right, TrickKind)), []
    for done, (label, kind) in enumerate(terminal.track(jobs, "tricks", len(jobs))):
        calls = None
        if victim.max_calls is not None:
            calls = (victim.max_calls - victim.tally.forward - kept_calls) // (len(jobs) - done)
            if calls < _MIN_CALLS and not done:
                needed = victim.tally.forward + kept_calls + _MIN_CALLS * len(jobs)
                raise InputError(
                    f"A search for tricks on these rows needs max_calls of at least {needed:,}, "
                    "and does better with thousands more. Raise it, or lower --limit."
                )
            calls = max(0, calls)
        search = TrickSearch(victim, right[label], seed, calls)
        if trick := search.run(kind, classes[label].other_texts, most_words):
            tricks.append(trick)
    return tricks


def keeps_label(
    answers: SteadyAnswers, questions: Sequence[tuple[Target, str]]
) -> list[bool | None]:
    """Tell whether each changed text gets its target's label. None if it gets no label at all."""
    changed = answers.about([(t, text) for t, text in questions if text != t.text])
    known = answers.victim.true_labels

    def judge(target: Target, text: str) -> bool | None:
        answer = changed.get((target, text), answers.clean.get(target))
        is_label = answer is not None and (not known or answer in known)
        return answer == target.label or (False if is_label else None)

    return [judge(*question) for question in questions]
