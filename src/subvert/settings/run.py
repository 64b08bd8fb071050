"""Settings that hold for any attack or training run."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from subvert.settings.base import Settings, Share, option

Seed = Annotated[int, Field(ge=0, lt=2**32)]
VerifyMode = Literal["auto", "screen", "exact", "none"]


class Budget(Settings):
    """Limits on the work for each target. None means no limit."""

    max_queries: NonNegativeInt | None = option(None, "The most texts to ask about for one target.")
    max_edits: NonNegativeInt | None = option(None, "The most characters to change for one target.")
    max_words_changed: Share | None = option(
        None, "The largest share of a text's words to change, such as 0.2."
    )
    max_seconds: PositiveFloat | None = option(
        None, "The most time for one target. A target that reaches it becomes an error."
    )


class Hardware(Settings):
    """How the work is computed. A setting that is None is chosen to suit the machine."""

    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")] | None = option(
        None, "cpu, cuda or cuda:N. Default: a GPU if there is one."
    )
    precision: Literal["auto", "float32", "bfloat16", "float64"] | None = option(
        None, "The arithmetic of searches and training: auto, float32 or bfloat16. Default: auto."
    )
    batch_tokens: PositiveInt | None = None
    searches: PositiveInt | None = None
