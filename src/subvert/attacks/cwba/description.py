"""CWBA's settings. docs/attacks.md explains each, and how the defaults depart from the paper."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from subvert.attacks.description import Description, Preparation, RunInputs
from subvert.lexicon.settings import GlyphSettings
from subvert.records import Access, Task
from subvert.settings.attacks import AttackSettings
from subvert.settings.resources import ModelName


class CwbaSettings(AttackSettings):
    preset: Literal["default", "paper"] = "default"

    word_selection: Literal["gradient", "random"] = "gradient"
    word_counts: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (1, 2, 4, 8, 15)
    min_word_length: Literal[2, 3] = 2
    scope: Literal["entity", "entity_first", "sentence"] = "entity_first"

    steps: PositiveInt = 20
    step_samples: PositiveInt = 1
    learning_rate: PositiveFloat = 1.0
    temperature: PositiveFloat = 1.0
    kappa: NonNegativeFloat = 7.0
    lambda_adversarial: NonNegativeFloat = 1.0
    hard_gradient: Literal["all", "top"] = "all"
    lambda_visual: NonNegativeFloat = 0.1
    lambda_length: NonNegativeFloat = 0.5
    constraint_form: Literal["mean_of_distances", "distance_of_mean"] = "mean_of_distances"
    reduction: Literal["mean", "sum"] = "mean"
    keep_original: bool = False
    nearness: NonNegativeFloat = 2.0
    relaxation: Annotated[float, Field(gt=0, le=1)] = 0.5

    check_every: NonNegativeInt = 5  # 0 checks only after the last step
    samples: NonNegativeInt = 5
    distinct_samples: bool = False
    nearest_first: bool = True
    require_convergence: bool = False
    give_up_margin: float | None = None
    give_up_every: PositiveInt = 100
    prune: bool = True

    glyphs: GlyphSettings = GlyphSettings()

    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        if preset != "paper":
            return {Task.TAGGING: {"word_counts": (1, 2, 3, 4, 6), "kappa": 5.0}}.get(task, {})
        in_tagging = {
            **{"word_counts": (1, 2), "steps": 100, "step_samples": 10, "kappa": 5.0},
            **{"samples": 10, "distinct_samples": True, "give_up_margin": None},
        }
        return {
            "word_counts": tuple(range(2, 16)),
            "min_word_length": 3,
            "scope": "sentence",
            "steps": 300,
            "learning_rate": 0.3,
            "kappa": 7.0,
            "hard_gradient": "top",
            "lambda_visual": 0.1,
            "lambda_length": 2.0,
            "constraint_form": "distance_of_mean",
            "reduction": "sum",
            "keep_original": True,
            "nearness": 0.0,
            "relaxation": 1.0,
            "check_every": 0,
            "samples": 5,
            "nearest_first": False,
            "give_up_margin": 5.0,
            "prune": False,
            "glyphs": {"width": 150, "height": 75, "font_size": 40},
        } | {Task.TAGGING: in_tagging}.get(task, {})


class GlyphVectors(Preparation):
    rule, folder, writer = "glyphs", "glyphs", "subvert.attacks.cwba.attack:write_glyphs"

    tokenizer: ModelName
    settings: GlyphSettings

    @classmethod
    def for_run(cls, settings: CwbaSettings, run: RunInputs) -> Self:
        return cls(tokenizer=run.tokenizer, settings=settings.glyphs)


class CwbaDescription(Description):
    title = "CWBA"
    implementation, Settings = "Cwba", CwbaSettings
    needs, prepares = Access.GRADIENTS, (GlyphVectors,)
