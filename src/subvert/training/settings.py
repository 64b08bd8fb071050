"""The settings of fine-tuning. docs/training.md says how None is filled in."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from subvert.settings.base import Settings, option
from subvert.settings.resources import ModelName
from subvert.settings.run import Seed


class TrainingSettings(Settings):
    epochs: PositiveFloat | None = option(None, "Default: 3, or 5 for tagging.")
    learning_rate: PositiveFloat | None = option(None, "Default: by model width.")
    batch_size: PositiveInt = option(16, "Rows in one step.")
    max_length: int = option(256, "Tokens kept of a row.", ge=8)
    keep_max_length: bool = option(False, "The trained model also reads only so many tokens.")
    limit: PositiveInt | None = None


class TrainRequest(Settings):
    base: ModelName
    training: TrainingSettings = TrainingSettings()
    seed: Seed = 0
    skip_rows: NonNegativeInt = 0  # leaves out the first rows of training's seeded order
