"""T-PGD's settings. docs/attacks.md has the method."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonPositiveFloat, PositiveFloat, PositiveInt

from subvert.attacks.description import (
    Preparation,
    RunInputs,
    WordsDescription,
)
from subvert.models.helper_models.names import MINILM, EncoderName, ProxyBaseName
from subvert.records import Access, Task
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Similarity, option
from subvert.settings.resources import ModelName, ResultFile

_PILOT_KEYS = {
    *("masked_lm", "pilot_rows", "encoder", "steps", "step_size", "start_noise", "radius"),
    *("beta", "direction", "random_masking", "perturb", "mean_length", "noise_divisor", "protect"),
    *("reconstruct", "attention_dropout"),
}


class TpgdSettings(AttackSettings):
    preset: Literal["default", "paper"] = option("default", "`paper` takes the authors' settings.")

    masked_lm: ProxyBaseName = option(
        None, "The model whose head decodes, if not the proxy's base model."
    )
    layer: PositiveInt | None = option(
        None, "The layer to decode from. Giving it skips the pilot run."
    )
    pilot_rows: PositiveInt = option(8, "The texts in the pilot run.")
    pilot_similarity: Similarity = option(
        0.8, "The mean similarity that the chosen layer must keep."
    )

    restarts: PositiveInt = option(25, "The most restarts.")
    steps: PositiveInt = option(10, "The steps after each restart.")
    step_size: PositiveFloat = option(6.0, "The norm of a step, for a text of the usual length.")
    mean_length: PositiveFloat | None = option(
        None,
        "The data's mean number of editable pieces. A step is scaled by the input's length over "
        "this, or else by its editable pieces over 20.",
    )
    start_noise: NonNegativeFloat = option(
        3.0, "The starting noise is uniform up to this, over a divisor."
    )
    noise_divisor: Literal["root", "size"] = option(
        "root", "That divisor: the perturbation's size, or the root of that."
    )
    perturb: Literal["embeddings", "attention"] = option(
        "embeddings",
        "Perturb the embeddings, as the paper says, or only what the first attention reads, as "
        "its code does.",
    )
    attention_dropout: Annotated[float, Field(ge=0, lt=1)] = option(
        0.0, "With `perturb=attention`, the share of that attention which each restart drops."
    )
    radius: PositiveFloat | None = option(None, "Restart once the perturbation's norm passes this.")
    beta: NonPositiveFloat = option(-0.1, "The weight of the reconstruction loss.")
    direction: Literal["gradient", "random"] = option(
        "gradient", "The direction of a step. `random` is an ablation."
    )
    random_masking: bool = option(True, "Mask one random piece at the start.")
    reconstruct: Literal["original", "masked"] = option(
        "original",
        "What the head must give back at the masked position. The authors' code has `masked`, "
        "which turns it to another word.",
    )
    protect: Literal["nothing", "negators", "stopwords"] = option(
        "nothing", "Words that are neither edited nor written. `stopwords` includes the negators."
    )

    encoder: EncoderName = option(MINILM, "The model that measures similarity.")
    min_similarity: Similarity = option(0.8, "The least similarity that counts as a success.")
    ask_below_minimum: bool = option(False, "Also spend queries on texts that are less similar.")
    stop_similarity: Similarity = option(0.8, "Stop at a success that is this similar.")
    restart_similarity: Similarity = option(0.5, "Restart below this similarity.")
    antonym_filter: bool = option(True, "Never replace a word by its antonym.")
    prune: bool = option(True, "Undo the words that a success does not need.")

    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        if preset != "paper":
            return {}
        in_pairs = {
            **{"restarts": 150, "step_size": 1.0, "mean_length": 7.0, "beta": -10.0},
            **{"protect": "stopwords", "min_similarity": 0.6},
        }
        return {
            "pilot_rows": 100,
            "restarts": 100,
            "steps": 20,
            "step_size": 5.0,
            "mean_length": 20.8,
            "noise_divisor": "size",
            "perturb": "attention",
            "attention_dropout": 0.1,
            "beta": -0.5,
            "reconstruct": "masked",
            "protect": "negators",
            "min_similarity": 0.7,
            "ask_below_minimum": True,
            "stop_similarity": 0.95,
            "restart_similarity": 0.3,
            "prune": False,
        } | {Task.PAIR: in_pairs}.get(task, {})

    def for_pilot(self) -> Self:
        """Reset to its default each setting that the pilot run does not depend on."""
        return self.parse(self.model_dump(include=_PILOT_KEYS))


class PilotRun(Preparation):
    rule, folder, writer = "pilot", "pilots", "subvert.attacks.tpgd.attack:write_pilot_run"
    megabytes, minutes = 5000, 120

    proxy: ModelName
    rows: ResultFile | None  # None takes bundled texts
    settings: TpgdSettings

    @classmethod
    def for_run(cls, settings: TpgdSettings, run: RunInputs) -> Self | None:
        if settings.layer is not None or run.proxy is None:
            return None
        # Use the declared settings, so that an ablation decodes from the same layer as the full
        # attack.
        return cls(proxy=run.proxy, rows=run.proxy_rows, settings=run.declared.for_pilot())


class TpgdDescription(WordsDescription):
    title = "T-PGD"
    implementation, Settings = "Tpgd", TpgdSettings
    proxy, takes_to_label, prepares = "required", False, (PilotRun,)
    needs = Access.LABELS
