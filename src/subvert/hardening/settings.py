"""How hardening trains. docs/training.md describes the method."""

from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from subvert.errors import InputError
from subvert.settings.base import Settings, option

_OF_ROUNDS = {"rounds", "rows_per_round", "training_queries"}
_OF_BATCHES = {"epochs", "minutes", "robustness", "candidates", "training_edits"}


class HardeningSettings(Settings):
    method: Literal["batches", "rounds"] | None = option(
        None, "Default: batches, unless a setting of rounds is given."
    )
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
    batch_size: PositiveInt | None = option(None, "Rows in one step. Default: 16, or 8 in rounds.")
    max_length: int = option(256, "Tokens trained on.", ge=8)
    candidates: int = option(32, "Edits weighed for each training target.", ge=1, le=10_000)
    training_edits: PositiveInt = option(1, "Edits in an attacked training text.")
    rounds: PositiveInt = option(6, "How often to attack and train, in --method rounds.")
    rows_per_round: PositiveInt = option(800, "Training rows attacked in a round.")
    training_queries: PositiveInt = option(6, "Cap on queries for a training target, in a round.")

    @property
    def in_rounds(self) -> bool:
        return self.method == "rounds"

    @property
    def rows_in_a_batch(self) -> int:
        return self.batch_size or (8 if self.in_rounds else 16)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.epochs and self.minutes:
            raise InputError("Give --epochs or --minutes, and not both.")
        return self

    def with_method(self, has_unlabelled: bool) -> Self:
        """Fill in the method. A setting of one method chooses that method."""
        given = self.model_fields_set | ({"unlabelled"} if has_unlabelled else set())
        method = self.method or ("rounds" if given & _OF_ROUNDS else "batches")
        others = _OF_BATCHES | {"unlabelled"} if method == "rounds" else _OF_ROUNDS
        if strays := sorted(given & others):
            flag = strays[0].replace("_", "-")
            raise InputError(f"--{flag} has no use in --method {method}. Remove it.")
        return self.changed(method=method)
