"""CWBA's settings. docs/attacks.md has the method."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from subvert.attacks.description import Description, Preparation, RunInputs
from subvert.lexicon.settings import GlyphSettings
from subvert.records import Access, Task
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import option
from subvert.settings.resources import ModelName


class CwbaSettings(AttackSettings):
    preset: Literal["default", "paper"] = option("default", "`paper` takes the authors' settings.")

    word_selection: Literal["gradient", "random"] = option(
        "gradient", "How the words to attack are chosen."
    )
    word_counts: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = option(
        (1, 2, 4, 8, 15), "The words attacked in each round."
    )
    min_word_length: Literal[2, 3] = option(2, "The shortest word to split.")
    scope: Literal["entity", "entity_first", "sentence"] = option(
        "entity_first", "In tagging, which words may be attacked."
    )

    steps: PositiveInt = option(20, "Adam's steps in a round.")
    step_samples: PositiveInt = option(1, "The Gumbel samples that a step averages.")
    learning_rate: PositiveFloat = option(1.0, "Adam's learning rate.")
    temperature: PositiveFloat = option(1.0, "The temperature of the Gumbel-softmax.")
    kappa: NonNegativeFloat = option(7.0, "The margin to aim for.")
    lambda_adversarial: NonNegativeFloat = option(1.0, "The weight of the straight-through loss.")
    hard_gradient: Literal["all", "top"] = option(
        "all", "Which entries of a sample that loss reaches. Equation 7 has `top`."
    )
    lambda_visual: NonNegativeFloat = option(0.1, "The weight of the visual constraint.")
    lambda_length: NonNegativeFloat = option(0.5, "The weight of the length constraint.")
    constraint_form: Literal["mean_of_distances", "distance_of_mean"] = option(
        "mean_of_distances", "With `distance_of_mean`, too long and too short pieces cancel out."
    )
    reduction: Literal["mean", "sum", "mixed"] = option(
        "mean",
        "How the constraints are combined over slots. `mixed` averages only the visual one.",
    )
    keep_original: bool = option(False, "Let a slot keep its own piece.")
    nearness: NonNegativeFloat = option(
        2.0, "Lower a piece's starting logit by this for each edit from the original piece."
    )
    relaxation: Annotated[float, Field(gt=0, le=1)] = option(
        0.5, "Each round scales the constraints and `nearness` by this."
    )

    check_every: NonNegativeInt = option(
        5, "The steps between checks on real strings. 0 checks only at the end."
    )
    samples: NonNegativeInt = option(5, "The draws tried at each check.")
    distinct_samples: bool = option(False, "Draw again until the draws all differ.")
    nearest_first: bool = option(True, "Try the draws in the order of their edit distance.")
    require_convergence: bool = option(
        False, "Draw only once the loss is under `kappa`, as Algorithm 1 does."
    )
    give_up_margin: float | None = option(
        None, "Give up any round but the last if its hard sample leaves this margin."
    )
    give_up_every: PositiveInt = option(100, "The steps between those decisions.")
    prune: bool = option(True, "Drop the edits that a success does not need.")

    glyphs: GlyphSettings = option(
        GlyphSettings(), "How pieces are drawn for the visual constraint."
    )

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
