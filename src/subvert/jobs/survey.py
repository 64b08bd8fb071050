"""Before the long work: the rows, their labels, the targets and the victim's clean answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from subvert.data.examples import Corpus, targets_of
from subvert.data.labels import (
    UnknownLabels,
    check_task,
    is_anonymous,
    label_mapping,
    with_minus_one,
    with_model_labels,
)
from subvert.data.mixups import best_fit, far_better_fit
from subvert.errors import InputError, first_line, listing
from subvert.goals import goal_for
from subvert.jobs.matching import meet_tagger, order_caveats
from subvert.jobs.scope import Scope
from subvert.lexicon.language import language_caveats
from subvert.metrics.entity_f1 import predicted_tags
from subvert.models.black_box import BlackBox
from subvert.models.classifier import Classifier
from subvert.models.victim import Victim
from subvert.records import Target, is_multi_label
from subvert.runner.answers import predictions
from subvert.settings.audit import AuditSettings
from subvert.settings.run import Budget
from subvert.tables.rates import Rate

OWN_PREDICTIONS = (
    "The labels are the model's own predictions, so the figures show how stable it is, and not "
    "how often it is right."
)
_ROWS_FOR_A_HINT = 200
# These have lines of their own in a report, or change no outcome.
_NOT_LISTED = {"attack", "settings", "defence", "check_meaning", "metric", "overwrite"}
_NOT_LISTED |= set(Budget.model_fields)


@dataclass(frozen=True)
class Survey:
    sample: Corpus
    targets: Sequence[Target]
    predictions: Mapping[Target, str]  # but for those on which the victim failed
    scope: Scope
    mapping: Mapping[str, str] | None  # from the data's labels; None with the victim's own
    caveats: Sequence[str] = ()
    changed_settings: Mapping[str, Any] = field(default_factory=dict)
    known_labels: Sequence[str] | None = None  # of a function that may answer anything

    @property
    def first_right(self) -> list[Target]:
        return [t for t in self.targets if t.label and self.predictions.get(t) == t.label]

    @property
    def clean_accuracy(self) -> Rate:
        labelled = sum(t.label is not None for t in self.targets)
        return Rate(len(self.first_right), labelled if self.predictions else 0)

    def facts(self) -> dict[str, Any]:
        """What is stored about the data, beside the outcomes."""
        return {
            "task": self.sample.task.value,
            "columns": dict(self.sample.columns),
            "label_mapping": self.mapping,
            "own_predictions": self.mapping is None,
            "rows": len(self.sample.examples),
            "targets": len(self.targets),
            "goal": str(self.scope),
            "caveats": list(self.caveats),
            "changed_settings": dict(self.changed_settings),
            "known_labels": self.known_labels,
        }


def survey(victim: Victim, corpus: Corpus, settings: AuditSettings, check_order: bool) -> Survey:
    """`check_order` stops the run if the labels seem mixed up."""
    check_task(corpus, victim.name, victim.is_tagger)
    labelled = corpus.has_labels and not settings.own_predictions
    if labelled:
        corpus = with_minus_one(corpus, [*victim.labels, *settings.map_label])
        if corpus.minus_ones and corpus.used_labels() == {"1"} and not settings.map_label:
            raise InputError(
                f"{corpus.source} has only the labels 1 and -1, and -1 marks an unlabelled row.\n"
                "If it is a class, add --map-label=-1=MODEL_LABEL; if not, map 1 alone."
            )
    if isinstance(victim, BlackBox):
        corpus = _meet(victim, corpus, settings, labelled)
    match = None
    if isinstance(victim, Classifier) and victim.is_tagger:
        match = meet_tagger(victim, corpus, settings.map_label, labelled)
        corpus = match.corpus
    scope = Scope(victim, settings)
    if labelled and match:
        found = _asked(victim, corpus, settings, scope, match.mapping)
    elif labelled:
        found = _with_given_labels(victim, corpus, settings, scope, check_order)
    else:
        found = _with_own_labels(
            victim, corpus.sample(settings.limit, settings.seed), settings, scope
        )
    if not found.targets or (labelled and all(t.label is None for t in found.targets)):
        remedy = "Try another --split, or --own-predictions."
        raise InputError(
            f"These rows of {corpus.source} hold no label or entity to attack (goal: {scope}). "
            + (remedy if labelled and not settings.from_label else "Try more rows.")
        )
    texts = list({target.row: target.text for target in found.targets}.values())
    return replace(
        found,
        caveats=[*victim.caveats, *found.sample.caveats, *language_caveats(texts), *found.caveats],
        changed_settings=settings.model_dump(
            mode="json", exclude_defaults=True, exclude=_NOT_LISTED
        ),
        known_labels=list(victim.true_labels) or None if isinstance(victim, BlackBox) else None,
    )


def _with_given_labels(
    victim: Victim, corpus: Corpus, settings: AuditSettings, scope: Scope, check_order: bool
) -> Survey:
    picks_one = not is_multi_label(victim.labels)
    try:
        mapping = label_mapping(corpus, victim.labels, victim.name, settings.map_label)
    except UnknownLabels as error:
        if not (picks_one and len(corpus.used_labels()) <= len(victim.labels)):
            raise
        some = targets_of(corpus.labelled().sample(_ROWS_FOR_A_HINT, settings.seed))
        said = predictions(victim, some, lenient=True)
        fit = best_fit(
            [(t.label or "", s or "") for t, s in zip(some, said, strict=True)], victim.labels
        )
        raise InputError(f"{first_line(error)}\nOf some rows, {fit}") from None
    spelt = with_model_labels(corpus, victim.labels, victim.name, settings.map_label)
    found = _asked(victim, spelt, settings, scope, mapping)
    if picks_one and not settings.map_label:
        own = {e.row: e.label for e in corpus.examples}
        answers = [
            (label, answer) for t, answer in found.predictions.items() if (label := own[t.row])
        ]
        if better := far_better_fit(answers, victim.labels, mapping):
            doubt = (
                f"The labels seem mixed up: {found.clean_accuracy.count} are right, and {better}"
            )
            by_name = all(own.casefold() == label.casefold() for own, label in mapping.items())
            if check_order and (
                not by_name or is_anonymous(victim.labels) or isinstance(victim, BlackBox)
            ):
                kept = listing(f"{own}={label}" for own, label in mapping.items())
                raise InputError(f"{doubt}\nAdd those flags, or confirm {kept} with the same flag.")
            return replace(found, caveats=[doubt])
        return replace(found, caveats=order_caveats(answers, victim.labels, mapping))
    return found


def _asked(
    victim: Victim, spelt: Corpus, settings: AuditSettings, scope: Scope, mapping: Mapping[str, str]
) -> Survey:
    sample = scope.rows(spelt).sample(settings.limit, settings.seed)
    targets = list(filter(None, map(scope.aimed, targets_of(sample, settings.edit_premise))))
    said = predictions(victim, targets, lenient=True)
    known = {t: answer for t, answer in zip(targets, said, strict=True) if answer is not None}
    return Survey(sample, targets, known, scope, mapping)


def _with_own_labels(
    victim: Victim, sample: Corpus, settings: AuditSettings, scope: Scope
) -> Survey:
    caveats = [OWN_PREDICTIONS]
    if not sample.has_labels and sample.unread_columns:
        caveats.append(
            f"If one of {listing(sample.unread_columns)} holds labels, name it with "
            f"--{'tags' if victim.is_tagger else 'label'}-column."
        )
    if isinstance(victim, Classifier) and victim.is_tagger:
        tags = predicted_tags(victim, sample.examples, [e.text for e in sample.examples])
        examples = [replace(e, tags=tuple(t)) for e, t in zip(sample.examples, tags, strict=True)]
    else:
        said = predictions(victim, targets_of(sample), lenient=True)
        examples = [replace(e, label=s) for e, s in zip(sample.examples, said, strict=True)]
    sample = replace(sample, examples=examples)
    everything = targets_of(sample, settings.edit_premise)
    # A row on which the victim failed stays, so that its error is reported.
    targets = list(filter(None, (scope.aimed(t) if t.label else t for t in everything)))
    return Survey(sample, targets, {t: t.label for t in targets if t.label}, scope, None, caveats)


def _meet(victim: BlackBox, corpus: Corpus, settings: AuditSettings, labelled: bool) -> Corpus:
    """A function shows its labels only by answering, so the rows are drawn first."""
    expected = corpus.used_labels() if labelled else set()
    mapped = {own.casefold(): label for own, label in settings.map_label.items()}
    wanted = {name.casefold() for name in settings.from_label}
    if wanted and wanted <= {name.casefold() for name in expected}:
        chosen = [e for e in corpus.examples if (e.label or "").casefold() in wanted]
        corpus = replace(corpus, examples=chosen)
    sample = corpus.sample(settings.limit, settings.seed)
    if victim.max_calls is not None and victim.max_calls <= len(sample.examples):
        raise InputError(
            f"{len(sample.examples)} rows need more than max_calls={victim.max_calls}, which "
            "counts texts. Raise it, or lower the limit."
        )
    targets = targets_of(sample)
    inputs = [victim.model_input(goal_for(t, ()), victim.defended(t.text)) for t in targets]
    victim.max_seconds = settings.max_seconds
    victim.meet(inputs, [mapped.get(name.casefold(), name) for name in expected])
    return sample
