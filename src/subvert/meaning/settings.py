"""The settings of the meaning check."""

from typing import Annotated

from pydantic import Field

from subvert.settings.base import Settings, option
from subvert.settings.resources import ModelName


class MeaningSettings(Settings):
    model: ModelName = option(
        "cross-encoder/nli-MiniLM2-L6-H768",
        "A classifier of pairs that has the label `entailment`.",
    )
    min_entailment: Annotated[float, Field(ge=0, le=1)] = option(
        0.97,
        "The least probability that counts as entailed. It was chosen for the default model, on "
        "training rows of SST-2.",
    )
    related_only: bool = option(
        True,
        "Refuse an unrelated word without asking the model, which would pass more rephrasings and"
        " more nonsense.",
    )
