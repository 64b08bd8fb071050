"""GBDA's settings and needs. docs/attacks.md explains them."""

from typing import Annotated, Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from subvert.attacks.description import TRAINING_ROWS, WordsDescription
from subvert.models.helper_models.names import LanguageModelName
from subvert.records import Access, Task
from subvert.settings.attacks import AttackSettings
from subvert.settings.resources import Resource

IdfRows = Annotated[
    str, Resource("data", "subvert.tasks.reading:read_training_rows", TRAINING_ROWS)
]


class GbdaSettings(AttackSettings):
    preset: Literal["default", "paper"] = "default"

    language_model: LanguageModelName = "distilbert/distilgpt2"
    idf_data: IdfRows | None = None  # training rows; None uses the bundled DBpedia sample
    steps: PositiveInt = 60
    samples: PositiveInt = 2  # Gumbel samples in each step
    learning_rate: PositiveFloat = 0.3
    start_logit: PositiveFloat = 15.0
    temperature: PositiveFloat = 1.0
    kappa: NonNegativeFloat = 5.0
    lambda_fluency: NonNegativeFloat = 1.0
    lambda_similarity: NonNegativeFloat = 1.0
    draws: PositiveInt = 100
    transfer_draws: PositiveInt = 1000
    max_tokens: PositiveInt = 256

    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        paper = {"steps": 100, "samples": 10, "lambda_similarity": 20.0}
        return paper if preset == "paper" else {}


class GbdaDescription(WordsDescription):
    title = "GBDA"
    implementation, Settings = "Gbda", GbdaSettings
    needs, proxy = Access.GRADIENTS, "optional"
