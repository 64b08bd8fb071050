"""T-PGD's settings. docs/attacks.md explains each, and how the defaults depart from the paper."""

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
from subvert.settings.base import Similarity
from subvert.settings.resources import ModelName, ResultFile

_PILOT_KEYS = {
    *("masked_lm", "pilot_rows", "encoder", "steps", "step_size", "start_noise", "radius"),
    *("beta", "direction", "random_masking", "perturb", "mean_length", "noise_divisor", "protect"),
    *("reconstruct", "attention_dropout"),
}


class TpgdSettings(AttackSettings):
    preset: Literal["default", "paper"] = "default"

    masked_lm: ProxyBaseName = None  # the model whose head decodes; None is the proxy's base model
    layer: PositiveInt | None = None  # None lets the pilot run pick it
    pilot_rows: PositiveInt = 8
    pilot_similarity: Similarity = 0.8

    restarts: PositiveInt = 25
    steps: PositiveInt = 10
    step_size: PositiveFloat = 6.0
    mean_length: PositiveFloat | None = None  # the data set's mean number of editable pieces
    start_noise: NonNegativeFloat = 3.0
    noise_divisor: Literal["root", "size"] = "root"
    perturb: Literal["embeddings", "attention"] = "embeddings"
    attention_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0  # only with `perturb: attention`
    radius: PositiveFloat | None = None
    beta: NonPositiveFloat = -0.1
    direction: Literal["gradient", "random"] = "gradient"
    random_masking: bool = True
    reconstruct: Literal["original", "masked"] = "original"
    protect: Literal["nothing", "negators", "stopwords"] = "nothing"

    encoder: EncoderName = MINILM
    min_similarity: Similarity = 0.8
    ask_below_minimum: bool = False
    stop_similarity: Similarity = 0.8
    restart_similarity: Similarity = 0.5
    antonym_filter: bool = True
    prune: bool = True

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
