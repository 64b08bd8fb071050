"""Whether two audits met the same targets in the same way, so that they can be paired."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from subvert.reporting.noise_loss import is_right, paired_change

_OF_THE_MODEL = {"model", "labels", "threshold", "model config", "tokenizer", "defence"}
_OF_THE_MODEL |= {"own words"}
_OF_THE_MACHINE = {"precision", "code", "libraries"}
_A_DRAW = ["row", "token_start", "kind", "rate", "draw"]


def target_keys(outcomes: pd.DataFrame) -> set[tuple[Any, ...]]:
    """Two models may spell one label differently."""
    rows = outcomes[["row", "token_start", "text", "context", "label"]].astype(object)
    rows = rows.where(rows.notna(), None)
    return {(*rest, label and plain_label(label)) for *rest, label in rows.to_numpy().tolist()}


def plain_label(label: str) -> str:
    return label.casefold().removeprefix("label_")


def differing_settings(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """Of two requests. Their `rows` are in each model's labels, so those are compared apart."""
    keys = {**one, **other}.keys() - _OF_THE_MODEL - _OF_THE_MACHINE - {"rows"}
    return sorted(
        (key for key in keys if one.get(key) != other.get(key)), key=lambda k: ("." in k, k)
    )


def noise_change(old: pd.DataFrame | None, new: pd.DataFrame) -> dict[str, Any] | None:
    """None unless both models were asked about the very same noisy texts."""
    if old is None:
        return None
    old, new = (each.sort_values(_A_DRAW, ignore_index=True) for each in (old, new))
    if not old["noisy_text"].equals(new["noisy_text"]):
        return None
    return paired_change(is_right(new) - is_right(old), new["row"])
