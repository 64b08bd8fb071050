"""What computes each metric. docs/outcomes.md explains them."""

from typing import Annotated

from pydantic import Field

from subvert.settings.attacks import MINILM
from subvert.settings.base import Settings
from subvert.settings.encoders import USE

LOCAL_SERVER = "local"
HARPER = "harper.js@2.10.0"
PLAIN_METRICS = ("edit_distance", "words_changed")


class MeaningSettings(Settings):
    model: str = "cross-encoder/nli-MiniLM2-L6-H768"
    min_entailment: Annotated[float, Field(ge=0, le=1)] = 0.97


class MetricModels(Settings):
    similarity: str = MINILM
    perplexity: str = "openai-community/gpt2"
    use: str = USE  # or a SavedModel folder
    languagetool: Annotated[str, Field(pattern=rf"^({LOCAL_SERVER}|https?://\S+)$")] = LOCAL_SERVER
    harper: str = HARPER  # or a folder that has it in node_modules
    meaning: MeaningSettings = MeaningSettings()


METRICS = (*PLAIN_METRICS, *MetricModels.model_fields)
