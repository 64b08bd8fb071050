"""How hardening trains. docs/training.md explains each setting."""

from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from subvert.errors import InputError
from subvert.settings.base import Settings, option

_OF_ROUNDS = {"rounds", "rows_per_round", "training_queries"}
_OF_BATCHES = {"epochs", "minutes", "robustness", "loss", "candidates", "training_edits"}
_OF_BATCHES |= {"average_weights", "hold_states", "training_noise", "train_on_real_words"}


class HardeningSettings(Settings):
    method: Literal["batches", "rounds"] | None = option(None, "batches (the default) or rounds.")
    max_clean_loss: float = option(
        0.03, "The most clean accuracy that the new model may lose.", ge=0, le=1
    )
    learning_rate: PositiveFloat | None = option(None, "Default: by model width.")
    batch_size: PositiveInt | None = option(None, "Rows in one step. Default: 16, or 8 in rounds.")
    max_length: int = option(256, "Tokens trained on.", ge=8)

    robustness: PositiveFloat = option(1.0, "More gains accuracy under attack, and costs clean.")
    epochs: PositiveFloat | None = option(None, "Default: 3, but no more than 10,000 rows in all.")
    minutes: PositiveFloat | None = option(None, "Fit training and judging into this time.")
    loss: Literal["kl", "labels"] = option("kl", "What an attacked text learns: kl or labels.")
    candidates: int = option(32, "Edits weighed for each training target.", ge=1, le=10_000)
    training_edits: PositiveInt = option(2, "Edits in an attacked training text.")
    average_weights: bool = option(True, "Return a running mean of the weights.")
    hold_states: NonNegativeFloat = option(1.0, "The weight of keeping the old hidden states.")
    training_noise: float = option(0.0, "The share of words with everyday noise.", ge=0, le=1)
    train_on_real_words: bool = option(True, "Train on edits that make another real word.")

    rounds: PositiveInt = option(6, "Of attacking and training, in --method rounds.")
    rows_per_round: PositiveInt = option(800, "Training rows attacked in a round.")
    training_queries: PositiveInt = option(6, "Cap on queries for a training target, in a round.")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.epochs and self.minutes:
            raise InputError("Give --epochs or --minutes, and not both.")
        return self

    def settled(self, has_unlabelled: bool, keeps_meaning: bool) -> Self:
        """Fill in the batch size and the method. A setting of one method chooses that method."""
        given = self.model_fields_set | {
            name
            for name, is_on in (("unlabelled", has_unlabelled), ("keep_meaning", keeps_meaning))
            if is_on
        }
        own = {"rounds": _OF_ROUNDS | {"keep_meaning"}, "batches": _OF_BATCHES | {"unlabelled"}}
        method = self.method or ("rounds" if given & own["rounds"] else "batches")
        other = "batches" if method == "rounds" else "rounds"
        if strays := sorted(given & own[other]):
            raise InputError(
                f"--{strays[0].replace('_', '-')} is for --method {other}, and the other "
                f"settings are for --method {method}."
            )
        size = self.batch_size or (8 if method == "rounds" else 16)
        return self.changed(method=method, batch_size=size)
