"""Settings that hold for any attack or training run."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from subvert.settings.base import Settings

Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Budget(Settings):
    """Caps for each target. None is no cap."""

    max_queries: NonNegativeInt | None = None
    max_edits: NonNegativeInt | None = None
    max_words_changed: Annotated[float, Field(gt=0, le=1)] | None = None  # a share
    max_seconds: PositiveFloat | None = None


class Hardware(Settings):
    """How the work is computed. None is chosen from the machine."""

    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")] | None = None
    precision: Literal["float32", "bfloat16", "float64"] | None = None
    batch_tokens: PositiveInt | None = None
    searches: PositiveInt | None = None


class TrainingSettings(Settings):
    """None is chosen from the model and the task: see docs/training.md."""

    epochs: PositiveFloat | None = None
    learning_rate: PositiveFloat | None = None
    batch_size: PositiveInt = 16
    max_length: Annotated[int, Field(ge=8)] = 256
    limit: PositiveInt | None = None
