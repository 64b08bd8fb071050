"""The user's goal, in the model's own labels, and the targets that it applies to."""

from dataclasses import replace

from subvert.data.examples import Corpus
from subvert.data.labels import model_label
from subvert.errors import InputError
from subvert.models.victim import Victim
from subvert.records import Aim, Example, Target, is_multi_label, join_labels, split_labels
from subvert.settings.audit import AuditSettings
from subvert.tags import entities, entity_types


class Scope:
    def __init__(self, victim: Victim, settings: AuditSettings) -> None:
        self._threshold, self._multi = victim.threshold, is_multi_label(victim.labels)
        self._is_tagger, labels = victim.is_tagger, victim.labels
        if victim.is_tagger:
            if settings.to_label is not None:
                raise InputError("A tagger's goal is to lose the entity. Drop --to-label.")
            labels = tuple(entity_types(labels))
        if settings.drop == "all" and not self._multi:
            raise InputError(f"{victim.name} gives one label a text. Drop --drop.")
        self._from = {model_label(name, labels, victim.name) for name in settings.from_label}
        to = settings.to_label and model_label(settings.to_label, labels, victim.name)
        if to in self._from:
            raise InputError(f"--from-label and --to-label both name {to!r}. Drop one.")
        watched = sorted(self._from | ({to} if to else set())) if self._multi else ()
        self.aim = Aim(to or None, tuple(watched), settings.drop == "all")

    def rows(self, corpus: Corpus) -> Corpus:
        return replace(corpus, examples=list(filter(self._holds_a_target, corpus.examples)))

    def aimed(self, target: Target) -> Target | None:
        """None if the goal does not apply to it."""
        if not self._covers(target.label):
            return None
        return replace(target, label=target.label and self.narrowed(target.label), aim=self.aim)

    def narrowed(self, label: str) -> str:
        watched = self.aim.watched
        return join_labels(split_labels(label).intersection(watched)) if watched else label

    def __str__(self) -> str:
        goal = "lose the entity" if self._is_tagger else "any other label"
        if self._multi:
            goal = "all of a text's labels fall" if self.aim.drop_all else "one label falls"
            goal += "" if self._from else ", or one rises where it has none"
        if self.aim.to_label:
            goal = f"the label {self.aim.to_label}"
        if self._from:
            goal += f", only from {' or '.join(sorted(self._from))}"
        if self._threshold is not None:
            goal += f"; a label holds above the threshold {self._threshold:g}"
        return goal

    def _holds_a_target(self, example: Example) -> bool:
        if self._is_tagger:
            return not self._from or any(e.type in self._from for e in entities(example.tags))
        return self._covers(example.label)

    def _covers(self, label: str | None) -> bool:
        held = split_labels(label) if self._multi else {label} - {None}
        return self.aim.to_label not in held and (not self._from or bool(held & self._from))
