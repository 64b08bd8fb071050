"""The settings of the meaning check."""

from typing import Annotated

from pydantic import Field

from subvert.settings.base import Settings
from subvert.settings.resources import ModelName


class MeaningSettings(Settings):
    model: ModelName = "cross-encoder/nli-MiniLM2-L6-H768"
    min_entailment: Annotated[float, Field(ge=0, le=1)] = 0.97
    related_only: bool = True
