"""How hardening trains. docs/training.md explains each setting."""

from pydantic import PositiveFloat, PositiveInt

from subvert.settings.base import Settings, option


class HardeningSettings(Settings):
    rounds: PositiveInt = option(6, "Of attacking and training.")
    rows_per_round: PositiveInt = option(800, "Training rows attacked in a round.")
    training_queries: PositiveInt = option(6, "Cap on queries for a training target.")
    learning_rate: PositiveFloat | None = option(None, "Default: by model width.")
    batch_size: PositiveInt = option(8, "Rows in one step, each with its adversarial texts.")
    max_length: int = option(256, "Tokens trained on.", ge=8)
