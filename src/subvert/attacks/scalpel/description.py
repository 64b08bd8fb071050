"""Scalpel's settings."""

from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from subvert.attacks.characters.settings import SLIPS, EditSettings
from subvert.attacks.description import Description
from subvert.records import Access, Task
from subvert.settings.base import option


class ScalpelSettings(EditSettings):
    # How hard to look
    rounds: PositiveInt = option(30, "The most edits.")
    shortlist: PositiveInt = option(32, "The edits kept for each site.")
    first_tries: PositiveInt = option(60, "The tries in the first round.")
    tries: PositiveInt = option(40, "The tries in each later round, and in each round on a proxy.")
    estimates_per_try: PositiveInt = option(
        2, "A try is so many estimates, or one query if there are no estimates."
    )
    persistence: NonNegativeFloat = option(
        2.0, "A round that comes close to a flip gets up to 1 + this times the tries."
    )
    sweep: NonNegativeInt = option(
        4000, "The edits that get a rough estimate in the last round that a cap allows."
    )
    victim_tries: PositiveInt = option(2, "With a proxy, the victim's queries in a round.")

    # The parts of the search, for ablations
    use_estimates: bool = option(True, "Use local estimates where the model has them.")
    use_gradients: bool = option(True, "Rank the sites by their gradients.")
    use_piece_table: bool = option(True, "Use the piece scores.")
    adapt: bool = option(True, "Without estimates, learn from each answer.")
    remember: bool = option(True, "Without estimates, carry answers over to later rounds.")
    prune: bool = option(True, "Drop the edits that a success does not need.")

    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        return {Task.TAGGING: {"shortlist": 200}}.get(task, {})


class ScalpelDescription(Description):
    title = "Scalpel"
    implementation, Settings = "Scalpel", ScalpelSettings
    needs, can_do_with, proxy = Access.GRADIENTS, Access.SCORES, "optional"
    realistic = SLIPS | {"rounds": 1, "first_tries": 15, "sweep": 0}
