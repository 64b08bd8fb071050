"""The settings of `subvert noise`. docs/noise.md explains each setting."""

from typing import Annotated

from pydantic import AfterValidator, Field

from subvert.errors import unknown_name
from subvert.noisy_text.drawing import KINDS, MIXED, USUAL_KINDS, WHOLE_DISGUISES
from subvert.settings.base import Settings, Several, option


def _known(kind: str) -> str:
    if kind.lower() not in KINDS:
        raise unknown_name("kind of noise", kind, KINDS)
    return kind.lower()


class NoiseSettings(Settings):
    kind: Annotated[tuple[Annotated[str, AfterValidator(_known)], ...], Several] = option(
        (), f"{', '.join(KINDS)}, a tricks.json, or FILE.py:FUNCTION. Default: all but {MIXED}."
    )
    rate: Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], Several] = option(
        (), "The expected share of words changed. Default: 0.1, or 1 for a filter's disguises."
    )
    draws: int = option(2, "Noisy versions of each text, for each kind and rate.", ge=1, le=100)

    @property
    def pairs(self) -> list[tuple[str, float]]:
        kinds, rates = self.kind or USUAL_KINDS, self.rate or (0.1,)
        return list(dict.fromkeys((kind, rate) for kind in kinds for rate in rates))

    @property
    def pairs_for_a_filter(self) -> list[tuple[str, float]]:
        """Raise each disguise to an attacker's strength, unless the user chose the rates."""
        whole = () if self.rate else WHOLE_DISGUISES
        return [(kind, 1.0 if kind in whole else rate) for kind, rate in self.pairs]


IN_AN_AUDIT = NoiseSettings(kind=(MIXED,), draws=3)
IN_A_FILTERS_AUDIT = NoiseSettings(kind=WHOLE_DISGUISES, draws=1)
