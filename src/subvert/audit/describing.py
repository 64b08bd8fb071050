"""Describe an audit's model, data and attacks in short lines, for the terminal and the reports."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from subvert.audit.figures import Figures
from subvert.audit.metadata import Survey
from subvert.storage.metadata import ModelRecord

_MAX_LABELS_LISTED = 12
_BUDGETS = {
    "max_edits": "{} edits",
    "max_queries": "{} queries",
    "max_words_changed": "{:.0%} of the words",
    "max_seconds": "{:g} seconds",
}
_SINGULARS = {"1 edits": "1 edit", "1 queries": "1 query", "1 seconds": "1 second"}
HIDDEN_IF_ZERO = {"partial_passes", "proxy_passes", "untried"}  # most audits have none
# The words before each figure that a stronger search could make worse.
BOUNDS = {
    "accuracy_under_attack": "at most",
    "f1_under_attack": "at most",
    "entities_leaked": "at least",
    "characters_leaked": "at least",
}


def opening_lines(model: ModelRecord, survey: Survey) -> Iterator[tuple[str, str]]:
    """List what subvert inferred about the model and the data, for the user to check."""
    yield "Model", model.name
    if model.level is not None:
        yield "It gives", model.level
    if model.front_end is not None:
        yield "Front end", model.front_end
    if survey.is_empty:
        return
    if survey.defences:
        yield "Defences", ", ".join(survey.defences)
    drawn = f"{survey.rows} of {survey.source_rows} rows, {survey.targets} targets"
    yield "Data", f"{survey.source} ({drawn})"
    yield "Task", str(survey.task)
    yield "Columns", ", ".join(f"{role} = {name}" for role, name in survey.columns.items())
    yield "Labels", _labels(survey)
    yield "Goal", survey.goal


def closing_lines(figures: Figures) -> Iterator[tuple[str, str]]:
    """List the attacks, their caps, and any other setting that the user changed."""
    yield "Attack", attacks_run(figures)
    yield "Caps", caps(figures)
    if others := other_settings(figures):
        yield "Other settings", others


def attacks_run(figures: Figures) -> str:
    """Name each attack, with the settings that differ from its defaults."""

    def described(changed: Mapping[str, Any] | None) -> str:
        if changed is None:
            return "its settings are in the metadata of outcomes.parquet"
        return _assignments(changed) or "default settings"

    return ", ".join(f"{name} ({described(c)})" for name, c in figures.changed_settings.items())


def caps(figures: Figures) -> str:
    given = figures.budget.model_dump(exclude_none=True)
    phrases = [_BUDGETS[key].format(value) for key, value in given.items()]
    if figures.data.changed_settings.get("preset"):
        phrases.insert(0, "1 slip")
    return " and ".join(_SINGULARS.get(phrase, phrase) for phrase in phrases) or "none"


def other_settings(figures: Figures) -> str:
    return _assignments(figures.data.changed_settings)


def _labels(survey: Survey) -> str:
    if survey.own_predictions:
        return "the model's own predictions"
    pairs = [f"{own} → {label}" for own, label in (survey.label_mapping or {}).items()]
    if len(pairs) > _MAX_LABELS_LISTED:
        pairs[_MAX_LABELS_LISTED:] = [f"and {len(pairs) - _MAX_LABELS_LISTED} more"]
    return ", ".join(pairs)


def _assignments(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {json.dumps(v, ensure_ascii=False)}" for key, v in settings.items())
