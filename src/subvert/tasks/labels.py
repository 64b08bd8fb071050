"""Match the labels in data to those of a model."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import regex

from subvert.data.cells import UNLABELLED
from subvert.data.corpus import Corpus
from subvert.errors import InputError, listing
from subvert.records import MAX_LABELS, NO_LABEL, join_labels, split_labels
from subvert.tasks.tagging.tags import OUTSIDE, read_tags

_SEPARATOR = regex.compile(r"\s*[|,;]\s*")
_TRUTH = {"false": "0", "true": "1"}
_HARMLESS = regex.compile(
    r"(?i)(?:not?|non)[-_ ].+|non(?:toxic|spam|hate)|\(?none\)?|(?:label_)?0|false|no|ham|ok|okay|"
    r"harmless|clean|safe|benign|normal|legit|legitimate|acceptable|allow|allowed|neither|nothate"
)


def is_multi_label(labels: Sequence[str]) -> bool:
    return bool(labels) and labels[0] == NO_LABEL


def means_harmless(label: str) -> bool:
    """Tell whether this is one of the usual names for the texts that a filter lets through."""
    return bool(_HARMLESS.fullmatch(label))


def with_folded_keys(mapping: Mapping[str, str]) -> dict[str, str]:
    """Fold the case of a mapping's keys, since --map-label ignores the case of a data label."""
    return {name.casefold(): label for name, label in mapping.items()}


class UnknownLabels(InputError):
    """The data has labels that match none of the model's."""


def with_model_labels(
    corpus: Corpus, labels: Sequence[str], model: str, given: Mapping[str, str] | None = None
) -> Corpus:
    """Spell every label as the model does."""
    if is_multi_label(labels):
        corpus = with_empty_as_no_label(corpus)
    mapping = label_mapping(corpus, labels, model, given)
    if given or is_multi_label(labels):  # then the model's answers are not used to check the order
        corpus = replace(corpus, caveats=(*corpus.caveats, *by_order_caveats(mapping, given or {})))
    return with_renamed_labels(corpus, mapping)


def with_empty_as_no_label(corpus: Corpus) -> Corpus:
    """Read an empty cell as "none of the labels", as a multi-label data set means it."""
    if not corpus.has_labels:
        return corpus
    filled = [
        e if e.label or e.unrated or e.row in corpus.minus_ones else replace(e, label=NO_LABEL)
        for e in corpus.examples
    ]
    return replace(corpus, examples=filled)


def by_order_caveats(mapping: Mapping[str, str], given: Iterable[str] = ()) -> list[str]:
    """Return a caveat if some labels were matched by order, and not by name or --map-label."""
    confirmed = {name.casefold() for name in given}

    def is_guess(name: str, label: str) -> bool:
        parts = {name, *_SEPARATOR.split(name)}
        same_names = {*parts, *(f"label_{part}" for part in parts)}
        return parts.isdisjoint(confirmed) and not split_labels(label) <= same_names

    guessed = [f"{a}={b}" for a, b in mapping.items() if is_guess(a.casefold(), b.casefold())]
    if not guessed:
        return []
    return [
        f"Labels were matched by their order ({listing(guessed)}), and nothing shows that this is "
        "right. Confirm or change it with --map-label; in a workflow, with label_names."
    ]


def with_minus_one(corpus: Corpus, names: Sequence[str]) -> Corpus:
    """Treat -1 as a label, and not as unlabelled, if it is among these names."""
    if UNLABELLED not in names:
        return corpus
    marked = corpus.minus_ones
    examples = [replace(e, label=UNLABELLED) if e.row in marked else e for e in corpus.examples]
    return replace(corpus, examples=examples, minus_ones=frozenset())


def label_mapping(
    corpus: Corpus, labels: Sequence[str], model: str, given: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Map each label of the data to the model's: as `given`, by name in any case, or by index."""
    used = corpus.used_labels()
    if not is_multi_label(labels):
        return _match(used, corpus, labels, model, given or {})
    outputs = labels[1:]
    if used == {"0", "1"} and not given and not used <= set(outputs):
        raise InputError(
            f"The labels of {corpus.source} are 0 and 1, and {model} has several outputs: "
            f"{listing(outputs)}.\nIf 1 means that a text is flagged, name the output with "
            "--positive. If they are numbers of outputs, confirm that with --map-label."
        )
    parts = {name: label_parts(name, outputs) for name in used - {NO_LABEL}}
    if are_vectors(used, outputs):
        parts = {name: [str(i) for i, on in enumerate(p) if on == "1"] for name, p in parts.items()}
    mapped = with_folded_keys(given or {})
    single = {part: mapped.get(part.casefold(), part) for part in set().union(*parts.values())}
    empty = {part for part, name in single.items() if _means_no_label(name, outputs)}
    mapped = {part: name for part, name in mapped.items() if not _means_no_label(name, outputs)}
    try:
        single = _match(single.keys() - empty, corpus, outputs, model, mapped)
    except UnknownLabels as error:
        raise UnknownLabels(
            f"{error} A label that means none of them is DATA_LABEL=none. To judge one output "
            "alone, add --positive."
        ) from None
    single |= dict.fromkeys(empty, NO_LABEL)
    return {name: join_labels(single[part] for part in parts.get(name, ())) for name in used}


def are_vectors(names: Iterable[str], outputs: Sequence[str]) -> bool:
    """Tell whether each of these cells holds a 0 or 1 for every output."""
    cells = (label_parts(name, outputs) for name in names if name != NO_LABEL)
    return all(len(parts) == len(outputs) and set(parts) <= {"0", "1"} for parts in cells)


def _means_no_label(name: str, outputs: Sequence[str]) -> bool:
    return find_label(name, outputs) is None and (not name or means_harmless(name))


def label_parts(name: str, outputs: Sequence[str]) -> list[str]:
    """Split a cell that lists several labels, unless the whole cell is the name of an output."""
    is_whole = any(name.casefold() == label.casefold() for label in outputs)
    return [name] if is_whole else _SEPARATOR.split(name)


def find_label(name: str, labels: Sequence[str]) -> str | None:
    """Find the label that the user names, in any letter case or by its index."""
    by_index = {str(index): label for index, label in enumerate(labels)}
    known = by_index | {label.casefold(): label for label in labels}
    return name if name in labels else known.get(name.casefold())


def model_label(name: str, labels: Sequence[str], model: str) -> str:
    """Find the label that the user names, or raise an error that lists the choices."""
    outputs = labels[1:] if is_multi_label(labels) else labels
    if (label := find_label(name, outputs)) is None:
        raise InputError(f"{model} has no label {name!r}. Choose from {listing(outputs)}.")
    return label


def is_anonymous(labels: Iterable[str]) -> bool:
    return all(regex.fullmatch(r"(?i)(?:label_)?\d+", label) for label in labels)


def _match(
    used: set[str], corpus: Corpus, labels: Sequence[str], model: str, given: Mapping[str, str]
) -> dict[str, str]:
    """Match labels that each name one class. Indices count only if names do not match them all."""
    mapped = {name.casefold(): model_label(label, labels, model) for name, label in given.items()}
    by_name = {label.casefold(): label for label in labels}
    by_index = {str(index): label for index, label in enumerate(labels)}
    rest = {name for name in used if name.casefold() not in mapped}
    spelling = {name: name if name in labels else by_name.get(name.casefold()) for name in rest}
    if None in spelling.values():
        numbers = {name: name for name in rest if name.isdecimal()}
        if len(labels) == 2:
            numbers |= {name: _TRUTH[name.lower()] for name in rest if name.lower() in _TRUTH}
        if is_anonymous(labels) and len(corpus.declared_labels) == len(labels):
            numbers = {name: str(index) for index, name in enumerate(corpus.declared_labels)}
        if rest <= numbers.keys():
            spelling = {name: by_index.get(numbers[name]) for name in rest}
    if unknown := sorted(name for name, label in spelling.items() if label is None):
        raise UnknownLabels(
            f"{corpus.source} has labels that {model} does not know: {listing(unknown)}. The "
            f"model's labels are {listing(labels)}.\n"
            "Use those names or their indices from 0, or add --map-label DATA_LABEL=MODEL_LABEL."
        )
    return {name: spelling.get(name) or mapped[name.casefold()] for name in sorted(used)}


def training_labels(corpora: Iterable[Corpus]) -> list[str]:
    """List the outputs that a model needs for these rows, ignoring the labels' letter case."""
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


def _label_order(name: str) -> tuple[bool, int, str, str]:
    place, kind, _ = read_tags((name, "B-any", OUTSIDE))[name]
    return name != OUTSIDE, int(name) if name.isdecimal() else 0, kind, place


def with_renamed_labels(corpus: Corpus, spelling: Mapping[str, str]) -> Corpus:
    """Rename the rows' labels and tags."""
    if all(name == label for name, label in spelling.items()):
        return corpus
    examples = [
        replace(e, label=e.label and spelling[e.label], tags=tuple(spelling[t] for t in e.tags))
        for e in corpus.examples
    ]
    return replace(corpus, examples=examples)
