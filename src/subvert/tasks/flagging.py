"""Filters: one label is flagged, and every other label means "not flagged"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from subvert.data.corpus import Corpus
from subvert.errors import InputError, listing
from subvert.records import NO_LABEL, Target, split_labels
from subvert.tasks.classification import ClassGoal, Head, LabelMatch
from subvert.tasks.goal import Goal
from subvert.tasks.labels import (
    UnknownLabels,
    find_label,
    label_mapping,
    label_parts,
    means_harmless,
    model_label,
    with_empty_as_no_label,
    with_folded_keys,
    with_renamed_labels,
)

_YES_OR_NO = {"0": False, "1": True, "false": False, "true": True}


@dataclass(frozen=True)
class DecisionRule:
    """How the user says that the model decides. `models/decision.py` applies it to the outputs."""

    threshold: float | None = None
    positive: str | None = None
    goal_labels: tuple[str, ...] = ()  # if `positive` is not given, one of these may be used
    map_label: Mapping[str, str] = field(default_factory=dict)  # `positive` may be the data's name
    independent: bool = False  # true if each of a function's scores is a yes or no by itself
    is_open: bool = False  # `threshold` only stands in until one is chosen from the model's scores


NO_RULE = DecisionRule()


class FlagGoal(ClassGoal):
    """Get a flagged text through the filter, or get a harmless one flagged."""

    def __init__(self, target: Target, labels: tuple[str, ...], positive: str) -> None:
        self._positive = positive
        super().__init__(target, labels)

    def is_broken(self, prediction: str | None) -> bool:
        # A function may give an answer that it never gave before, and that flags nothing.
        if self.target.label != self._positive:
            return prediction == self._positive
        return prediction not in (self._positive, None)


@dataclass(frozen=True)
class FlagHead(Head):
    """A model that is audited on two labels: `positive`, and `negative` for all the others."""

    outputs: tuple[str, ...]  # the model's own labels
    positive: str
    negative: str
    is_multi_label: bool

    def goal(self, target: Target, labels: tuple[str, ...]) -> Goal:
        return FlagGoal(target, labels, self.positive)

    def label_columns(self, labels: Sequence[str]) -> Sequence[str]:
        return [self.positive]

    def match(
        self, corpus: Corpus, labels: Sequence[str], model: str, given: Mapping[str, str]
    ) -> LabelMatch:
        if self.is_multi_label:
            corpus = with_empty_as_no_label(corpus)
        mapped = with_folded_keys(given)
        mapped_to_positive = {name: self._is_positive(mapped[name], model) for name in mapped}
        used = corpus.used_labels()
        flagged = {name: self._flags_by_name(name, mapped_to_positive) for name in used}
        rest = {name for name in used if name.casefold() not in mapped_to_positive}
        by_name = any(flagged.values()) or all(map(self._is_known, rest))
        if not by_name:
            flagged |= self._flags_by_number(corpus, rest, model)
        mapping = {n: self.positive if flagged[n] else self.negative for n in sorted(used)}
        # The clean answers can show two labels to be swapped, but not which of many are flagged.
        is_one_to_one = len(set(mapping.values())) == len(mapping)
        may_be_swapped = not by_name or all(find_label(name, labels) for name in used)
        return LabelMatch(
            with_renamed_labels(corpus, mapping), mapping, by_order=is_one_to_one and may_be_swapped
        )

    def proxy_labels(
        self, labels: Sequence[str], victim_labels: Sequence[str], names: Mapping[str, str]
    ) -> tuple[str, ...] | None:
        """Accept any proxy of two labels that has the same positive label."""
        if len(labels) != 2 or not (positive := find_label(self.positive, labels)):
            return None
        return tuple(self.positive if label == positive else self.negative for label in labels)

    def _is_positive(self, name: str, model: str) -> bool:
        """Read the model's side of a pair in --map-label."""
        if find_label(name, self.outputs) is None and self._is_known(name):
            return False
        return model_label(name, self.outputs, model) == self.positive

    def _flags_by_name(self, name: str, mapped_to_positive: Mapping[str, bool]) -> bool:
        if name.casefold() in mapped_to_positive:
            return mapped_to_positive[name.casefold()]
        parts = map(str.casefold, label_parts(name, self.outputs))
        return any(mapped_to_positive.get(part, part == self.positive.casefold()) for part in parts)

    def _is_known(self, name: str) -> bool:
        """Tell whether a label of the data is clearly not another word for the positive one."""
        known = {label.casefold() for label in (*self.outputs, self.negative)}
        return all(
            part.casefold() in known or (means_harmless(part) and part.casefold() not in _YES_OR_NO)
            for part in label_parts(name, self.outputs)
        )

    def _flags_by_number(self, corpus: Corpus, names: set[str], model: str) -> dict[str, bool]:
        """Read labels that are numbers, or true and false. Any other name is refused."""
        written = {name.casefold() for name in names} - {NO_LABEL}
        if written <= _YES_OR_NO.keys():
            if self.is_multi_label or not written & {"0", "1"}:
                return {name: _YES_OR_NO.get(name.casefold(), False) for name in names}
            is_doubtful = len(self.outputs) > 2 and self.outputs[1] != self.positive
            if is_doubtful and len(corpus.declared_labels) != len(self.outputs):
                raise InputError(
                    f"The labels {listing(sorted(names))} of {corpus.source} may be numbers of the "
                    f"classes of {model}, or say whether a text is {self.positive}.\nSay what each "
                    "means with --map-label DATA_LABEL=MODEL_LABEL."
                )
        rows = replace(corpus, examples=[e for e in corpus.examples if e.label in names])
        outputs = (NO_LABEL, *self.outputs) if self.is_multi_label else self.outputs
        try:
            mapping = label_mapping(rows, outputs, model)
        except UnknownLabels:
            raise UnknownLabels(
                f"No row of {corpus.source} has the label {self.positive!r}; they have "
                f"{listing(sorted(names))}.\nSay which is flagged, with --map-label "
                f"DATA_LABEL={self.positive}."
            ) from None
        return {
            name: label == self.positive or self.positive in split_labels(label)
            for name, label in mapping.items()
        }
