"""Scalpel's settings. docs/attacks.md explains each."""

from typing import Any

from pydantic import NonNegativeFloat, PositiveInt

from subvert.attacks.characters.settings import SLIPS, EditSettings
from subvert.attacks.description import Description
from subvert.records import Access, Task


class ScalpelSettings(EditSettings):
    # How hard to look
    rounds: PositiveInt = 30
    shortlist: PositiveInt = 32
    first_tries: PositiveInt = 60
    tries: PositiveInt = 40
    estimates_per_try: PositiveInt = 2
    persistence: NonNegativeFloat = 2.0
    victim_tries: PositiveInt = 2

    # The parts of the search, for ablations
    use_estimates: bool = True
    use_gradients: bool = True
    use_piece_table: bool = True
    adapt: bool = True
    remember: bool = True
    prune: bool = True

    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        return {Task.TAGGING: {"shortlist": 200}}.get(task, {})


class ScalpelDescription(Description):
    title = "Scalpel"
    implementation, Settings = "Scalpel", ScalpelSettings
    needs, can_do_with, proxy = Access.GRADIENTS, Access.SCORES, "optional"
    realistic = SLIPS | {"rounds": 1, "first_tries": 15}
