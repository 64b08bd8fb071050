"""T-PGD's settings. docs/attacks.md explains each, and how the defaults depart from the paper."""

from typing import Any, Literal

from pydantic import NonNegativeFloat, NonPositiveFloat, PositiveFloat, PositiveInt

from subvert.records import Task
from subvert.settings.attacks import MINILM, AttackSettings, Similarity

_PILOT_KEYS = {
    *("masked_lm", "pilot_rows", "encoder", "steps", "step_size", "start_noise", "radius"),
    *("beta", "direction", "random_masking"),
}


class TpgdSettings(AttackSettings):
    preset: Literal["default", "paper"] = "default"

    masked_lm: str | None = None  # whose head decodes; None is the proxy's base model
    layer: PositiveInt | None = None  # None: the pilot run picks it
    pilot_rows: PositiveInt = 8
    pilot_similarity: Similarity = 0.8

    restarts: PositiveInt = 25
    steps: PositiveInt = 10
    step_size: PositiveFloat = 6.0
    start_noise: NonNegativeFloat = 3.0
    radius: PositiveFloat | None = None
    beta: NonPositiveFloat = -0.1
    direction: Literal["gradient", "random"] = "gradient"
    random_masking: bool = True

    encoder: str = MINILM
    min_similarity: Similarity = 0.8
    stop_similarity: Similarity = 0.8
    restart_similarity: Similarity = 0.5
    antonym_filter: bool = True
    prune: bool = True

    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        if preset != "paper":
            return {}
        return {
            "pilot_rows": 100,
            "restarts": 100,
            "steps": 20,
            "step_size": 5.0,
            "beta": -0.5,
            "min_similarity": 0.7,
            "stop_similarity": 0.95,
            "restart_similarity": 0.3,
            "prune": False,
        }

    def for_pilot(self) -> dict[str, Any]:
        """The settings that the pilot run's measurements depend on."""
        return self.model_dump(mode="json", include=_PILOT_KEYS)
