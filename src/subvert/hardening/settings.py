"""How hardening trains. docs/training.md describes the method."""

from typing import Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from subvert.errors import InputError
from subvert.settings.base import Settings, option


class HardeningSettings(Settings):
    max_clean_loss: float = option(
        0.03, "The most clean accuracy that the new model may lose.", ge=0, le=1
    )
    robustness: PositiveFloat = option(
        1.0, "Raise it for accuracy under attack, and lower it for clean accuracy."
    )
    epochs: PositiveFloat | None = option(
        None, "Passes over the rows. Default: 3, but no more than 10,000 rows in all."
    )
    minutes: PositiveFloat | None = option(None, "Fit training and judging into this time.")
    learning_rate: PositiveFloat | None = option(None, "Default: by model width.")
    batch_size: PositiveInt = option(16, "Rows in one step.")
    max_length: int = option(256, "Tokens trained on.", ge=8)
    candidates: int = option(32, "Edits weighed for each training target.", ge=1, le=10_000)
    training_edits: PositiveInt = option(1, "Edits in an attacked training text.")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.epochs and self.minutes:
            raise InputError("Give --epochs or --minutes, and not both.")
        return self
