"""Match the labels in data to those of a model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from subvert.data.examples import Corpus
from subvert.errors import InputError, listing
from subvert.records import Task
from subvert.tags import OUTSIDE, split_tag

MAX_LABELS = 10_000


def with_model_labels(corpus: Corpus, labels: Sequence[str], model: str) -> Corpus:
    """Spell every label as the model does: by name in any case, or else by index."""
    used = corpus.used_labels()
    by_name = {label.casefold(): label for label in labels}
    spelling = {name: name if name in labels else by_name.get(name.casefold()) for name in used}
    if None in spelling.values() and all(name.isdecimal() for name in used):
        by_index = {str(index): label for index, label in enumerate(labels)}
        spelling = {name: by_index.get(name) for name in used}
    if unknown := sorted(name for name, label in spelling.items() if label is None):
        raise InputError(
            f"{corpus.source} has labels that {model} does not know: {listing(unknown)}. "
            f"The model's labels are {listing(labels)}: use those names, or their indices from 0."
        )
    return _respell(corpus, {name: label for name, label in spelling.items() if label})


def training_labels(corpora: Iterable[Corpus]) -> list[str]:
    """The outputs of a model for these rows. Labels that differ only in case are one."""
    counts: Counter[str] = Counter()
    declared: list[str] = []
    for corpus in corpora:
        declared = declared or list(corpus.declared_labels)
        for example in corpus.examples:
            counts.update(example.tags or ([example.label] if example.label else []))
    spellings = {name.casefold(): name for name, _ in reversed(counts.most_common())}
    if len(spellings) > MAX_LABELS:
        raise InputError(f"The data has {len(spellings):,} labels; the limit is {MAX_LABELS:,}.")
    if len(spellings) < 2:
        raise InputError(f"Training needs two labels or more, and the data has {listing(counts)}.")
    for name in declared:
        spellings.pop(name.casefold(), None)
    return declared + sorted(spellings.values(), key=_label_order)


def check_task(corpus: Corpus, model: str, is_tagger: bool) -> None:
    if is_tagger and corpus.task is not Task.TAGGING:
        raise InputError(f"{model} is a tagger, and {corpus.source} has no tokens and tags.")
    if not is_tagger and corpus.task is Task.TAGGING:
        raise InputError(f"{corpus.source} holds tagged tokens, and {model} is not a tagger.")


def _label_order(name: str) -> tuple[bool, int, str, str]:
    prefix, bare = split_tag(name)
    return name != OUTSIDE, int(name) if name.isdecimal() else 0, bare, prefix


def _respell(corpus: Corpus, spelling: dict[str, str]) -> Corpus:
    if all(name == label for name, label in spelling.items()):
        return corpus
    examples = [
        replace(e, label=e.label and spelling[e.label], tags=tuple(spelling[t] for t in e.tags))
        for e in corpus.examples
    ]
    return replace(corpus, examples=examples)
