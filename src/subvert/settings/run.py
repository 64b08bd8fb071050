"""Settings that hold for any attack or training run."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from subvert.settings.base import Settings, Share, option

Seed = Annotated[int, Field(ge=0, lt=2**32)]
VerifyMode = Literal["auto", "screen", "exact", "none"]


class Budget(Settings):
    """Limits on the work for each target. None means no limit."""

    max_queries: NonNegativeInt | None = option(None, "Cap on queries a target.")
    max_edits: NonNegativeInt | None = option(None, "Cap on edit distance.")
    max_words_changed: Share | None = option(None, "Cap on the share of words, such as 0.2.")
    max_seconds: PositiveFloat | None = option(None, "Cap on the work for one target.")


class Hardware(Settings):
    """How the work is computed. A setting that is None is chosen to suit the machine."""

    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")] | None = option(
        None, "cpu, cuda or cuda:N. Default: a GPU if any."
    )
    precision: Literal["auto", "float32", "bfloat16", "float64"] | None = option(
        None, "Of the search: auto (the default), float32 or bfloat16."
    )
    batch_tokens: PositiveInt | None = None
    searches: PositiveInt | None = None
