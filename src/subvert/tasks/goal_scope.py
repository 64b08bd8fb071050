"""The user's goal, in the model's own labels, and the targets that it applies to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import ConfigDict

from subvert.data.corpus import Corpus
from subvert.errors import InputError
from subvert.records import GoalSpec, Target
from subvert.settings.base import Settings, Several, option
from subvert.tasks.labels import find_label, model_label


class GoalOptions(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    to_label: str | None = option(None, "Count only a change to this label as a success.")
    from_label: Annotated[tuple[str, ...], Several] = option(
        (), "Attack only the targets with this label."
    )
    drop: Literal["one", "all"] = option(
        "one", "Whether a multi-label row is broken when it loses one label, or all."
    )
    first_tag: bool = option(False, "Count an entity as broken only if its first tag changes.")
    leak: bool = option(
        False, "Count an entity as broken if one of its letters or digits has no tag."
    )

    def in_model_terms(self, labels: Sequence[str], mapping: Mapping[str, str]) -> Self:
        """Replace a label that only the data has by the model's label that it is mapped to.

        It is left alone if another label of the data is mapped to the same one.
        """
        meanings = list(mapping.values())
        renames = {
            name.casefold(): label
            for name, label in mapping.items()
            if label in labels and meanings.count(label) == 1 and not find_label(name, labels)
        }
        return self.changed(
            from_label=tuple(renames.get(name.casefold(), name) for name in self.from_label),
            to_label=self.to_label and renames.get(self.to_label.casefold(), self.to_label),
        )


class GoalScope:
    """Check the user's goal against a model, and choose the targets that it applies to.

    This class is for a model that gives each text one label. Other tasks override what differs.
    """

    can_drop_all = has_tags = False
    usual_goal = "any other label"

    def __init__(self, model: str, labels: Sequence[str], options: GoalOptions) -> None:
        if options.drop == "all" and not self.can_drop_all:
            raise InputError(f"{model} gives each text one label, so remove --drop.")
        if (options.first_tag or options.leak) and not self.has_tags:
            flag = "--leak" if options.leak else "--first-tag"
            raise InputError(f"{model} is not a tagger, so remove {flag}.")
        if options.first_tag and options.leak:
            raise InputError("--first-tag and --leak are different goals. Remove one.")
        self.from_labels = {model_label(name, labels, model) for name in options.from_label}
        to = options.to_label and model_label(options.to_label, labels, model)
        if to in self.from_labels:
            raise InputError(f"--from-label and --to-label both name {to!r}. Remove one.")
        self.spec = GoalSpec(
            to or None,
            drop_all=options.drop == "all",
            first_tag=options.first_tag,
            leak=options.leak,
        )

    def rows(self, corpus: Corpus) -> Corpus:
        return replace(corpus, examples=[e for e in corpus.examples if self.covers(e.label)])

    def applied(self, target: Target) -> Target | None:
        """Give the target this goal, or return None if the goal does not apply to it."""
        return replace(target, aim=self.spec) if self.covers(target.label) else None

    def covers(self, label: str | None) -> bool:
        held = self.labels_in(label)
        is_wanted = not self.from_labels or bool(held & self.from_labels)
        return is_wanted and self.spec.to_label not in held

    def labels_in(self, label: str | None) -> set[str]:
        return set() if label is None else {label}

    def __str__(self) -> str:
        goal = f"the label {self.spec.to_label}" if self.spec.to_label else self.usual_goal
        if self.from_labels:
            goal += f", only from {' or '.join(sorted(self.from_labels))}"
        return goal
