"""Pair two audits target by target. The gate, `compare` and `harden` all compare audits here."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from subvert.audit.doubts import unknown_answers
from subvert.audit.result import Audit
from subvert.records import Status
from subvert.reporting import rates
from subvert.reporting.change import Change
from subvert.reporting.noise_loss import is_right
from subvert.reporting.one_edit import in_the_sample

CLEAN, ATTACKED, NOISY = "clean_accuracy", "accuracy_under_attack", "accuracy_under_noise"
RECALL, FALSE_ALARMS = "recall", "false_alarms"  # of a filter
FIGURES = {CLEAN: "Clean accuracy", ATTACKED: "Accuracy under attack"}  # every audit has these
HEADINGS = {**FIGURES, NOISY: "Accuracy under noise"}

# Keys of an audit's request.
_MODEL_KEYS = {"model", "labels", "threshold", "model config", "tokenizer", "defence"}
_MODEL_KEYS |= {"own words", "positive"}
_MACHINE_KEYS = {"precision", "code", "libraries"}
_DRAW_KEY = ["row", "token_start", "kind", "rate", "draw"]


def change_in(figure: str, old: Audit, new: Audit) -> Change | None:
    """Compare one figure of two audits of the same targets. None if they cannot be paired."""
    if figure == NOISY:
        return _noise_change(old.noise, new.noise)
    before, after = (rows_for(figure, target_results(each), new) for each in (old, new))
    return Change.between(before[figure], after[figure], after["row"]) if len(after) else None


def rows_for(figure: str, results: pd.DataFrame, audit: Audit) -> pd.DataFrame:
    """Select the results that a figure counts, which for a filter may be those of one kind."""
    if audit.figures.filter is None or figure == CLEAN:
        return results
    is_flagged = results["label"] == audit.figures.filter.positive
    return results[~is_flagged if figure == FALSE_ALARMS else is_flagged]


def value_of(figure: str, audit: Audit) -> float | None:
    if figure != NOISY:
        return getattr(audit, figure).value
    return None if audit.noise is None or audit.noise.empty else float(is_right(audit.noise).mean())


def target_results(audit: Audit) -> pd.DataFrame:
    """Tabulate an audit as `results_in` does, and add the answers that may not be a label."""
    outcomes = _labelled(audit.overall.outcomes)
    return results_in(outcomes).assign(unknown_answer=unknown_answers(outcomes, audit.figures.data))


def results_in(outcomes: pd.DataFrame) -> pd.DataFrame:
    """List each labelled target in order, with whether it counts for a figure or is in doubt."""
    rows = _labelled(outcomes)
    right = rows["prediction"] == rows["label"]
    columns = {
        "row": rows["row"],
        "label": rows["label"],
        CLEAN: right,
        RECALL: right,
        FALSE_ALARMS: ~right,
        ATTACKED: rows["status"] == Status.FAILED.value,
        "error": rows["status"] == Status.ERROR.value,
        "untried": right & (rows["status"] == Status.SKIPPED.value),
        "out_of_queries": rows.index.isin(rates.out_of_queries(rows).index),
        "verified": rows["verified"],
        "in_the_sample": in_the_sample(rows),
    }
    return pd.DataFrame(columns)


def target_keys(outcomes: pd.DataFrame) -> set[tuple[Any, ...]]:
    """Identify each target, in a way that does not depend on how a model spells its label."""
    keys = outcomes[["row", "token_start", "text", "context", "label"]]
    rows = keys.to_numpy(object, na_value=None).tolist()
    return {(*rest, label and plain_label(label)) for *rest, label in rows}


def plain_label(label: str) -> str:
    return label.casefold().removeprefix("label_")


def differing_settings(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """Name the settings in which two requests differ.

    Their `rows` are left out, since that digest depends on each model's names for the labels.
    """
    keys = {**one, **other}.keys() - _MODEL_KEYS - _MACHINE_KEYS - {"rows"}
    return sorted(
        (key for key in keys if one.get(key) != other.get(key)), key=lambda k: ("." in k, k)
    )


def _labelled(outcomes: pd.DataFrame) -> pd.DataFrame:
    return outcomes.dropna(subset="label").sort_values(["row", "token_start"], ignore_index=True)


def _noise_change(old: pd.DataFrame | None, new: pd.DataFrame | None) -> Change | None:
    """Compare the accuracy under noise. None unless both models met the very same noisy texts."""
    if old is None or new is None or new.empty:
        return None
    old, new = (each.sort_values(_DRAW_KEY, ignore_index=True) for each in (old, new))
    if not old["noisy_text"].equals(new["noisy_text"]):
        return None
    return Change.between(is_right(old), is_right(new), new["row"])
