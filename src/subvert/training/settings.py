"""The settings of fine-tuning. docs/training.md says how None is filled in."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from subvert.settings.base import Settings, option
from subvert.settings.resources import ModelName
from subvert.settings.run import Seed


class TrainingSettings(Settings):
    epochs: PositiveFloat | None = option(
        None, "The passes over the rows. Default: 3, or 5 for tagging."
    )
    learning_rate: PositiveFloat | None = option(
        None, "The peak learning rate. Default: one that suits the model's width."
    )
    batch_size: PositiveInt = option(16, "The rows in one step.")
    max_length: int = option(256, "The most pieces of a row to train on.", ge=8)
    keep_max_length: bool = option(False, "Make the trained model read only this many pieces too.")
    limit: PositiveInt | None = None


class TrainRequest(Settings):
    base: ModelName
    training: TrainingSettings = TrainingSettings()
    seed: Seed = 0
    skip_rows: NonNegativeInt = 0  # leaves out the first rows of training's seeded order
