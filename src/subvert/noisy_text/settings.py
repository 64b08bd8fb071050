"""The settings of `subvert noise`. docs/noise.md explains each setting."""

from typing import Annotated

from pydantic import AfterValidator, Field

from subvert.errors import unknown_name
from subvert.noisy_text.drawing import KINDS, MIXED, USUAL_KINDS
from subvert.settings.base import Settings, Several, option


def _known(kind: str) -> str:
    if kind.lower() not in KINDS:
        raise unknown_name("kind of noise", kind, KINDS)
    return kind.lower()


class NoiseSettings(Settings):
    kind: Annotated[tuple[Annotated[str, AfterValidator(_known)], ...], Several] = option(
        (), f"{', '.join(KINDS)}. Default: all but {MIXED}."
    )
    rate: Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], Several] = option(
        (), "The expected share of words changed. Default: 0.1."
    )
    draws: int = option(2, "Noisy versions of each text, for each kind and rate.", ge=1, le=100)

    @property
    def pairs(self) -> list[tuple[str, float]]:
        kinds, rates = self.kind or USUAL_KINDS, self.rate or (0.1,)
        return list(dict.fromkeys((kind, rate) for kind in kinds for rate in rates))


IN_AN_AUDIT = NoiseSettings(kind=(MIXED,), draws=3)
