"""GBDA's settings and needs."""

from typing import Annotated, Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from subvert.attacks.description import TRAINING_ROWS, WordsDescription
from subvert.models.helper_models.names import LanguageModelName
from subvert.records import Access, Task
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import option
from subvert.settings.resources import Resource

IdfRows = Annotated[
    str, Resource("data", "subvert.tasks.reading:read_training_rows", TRAINING_ROWS)
]


class GbdaSettings(AttackSettings):
    preset: Literal["default", "paper"] = option("default", "`paper` takes the authors' settings.")

    language_model: LanguageModelName = option(
        "distilbert/distilgpt2", "The causal model that judges fluency and similarity."
    )
    idf_data: IdfRows | None = option(
        None,
        "Rows for BERTScore's IDF, in place of the bundled DBpedia sample. In the workflow, "
        "`train` means the run's training rows.",
    )
    steps: PositiveInt = option(60, "Adam's steps.")
    samples: PositiveInt = option(2, "The Gumbel samples in each step.")
    learning_rate: PositiveFloat = option(0.3, "Adam's learning rate.")
    start_logit: PositiveFloat = option(15.0, "The starting logit of each original piece.")
    temperature: PositiveFloat = option(1.0, "The temperature of the Gumbel-softmax.")
    kappa: NonNegativeFloat = option(5.0, "The margin to aim for.")
    lambda_fluency: NonNegativeFloat = option(1.0, "The weight of the cross-entropy.")
    lambda_similarity: NonNegativeFloat = option(
        1.0, "The weight of BERTScore. The authors' code has 1."
    )
    draws: PositiveInt = option(100, "The texts to try.")
    transfer_draws: PositiveInt = option(1000, "The texts to try if there is a proxy.")
    max_tokens: PositiveInt = option(256, "Only this many pieces may change, from the start.")

    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        paper = {"steps": 100, "samples": 10, "lambda_similarity": 20.0}
        return paper if preset == "paper" else {}


class GbdaDescription(WordsDescription):
    title = "GBDA"
    implementation, Settings = "Gbda", GbdaSettings
    needs, proxy = Access.GRADIENTS, "optional"
