"""Describe everything that decides an outcome, apart from the models and the target."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import SerializeAsAny, ValidationInfo, field_validator

from subvert.attacks.catalogue import ATTACKS
from subvert.errors import InputError
from subvert.meaning.settings import MeaningSettings
from subvert.records import Task
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Settings
from subvert.settings.run import Budget


class AttackPlan(Settings):
    attack: str
    task: Task
    settings: SerializeAsAny[AttackSettings]
    budget: Budget = Budget()
    seed: int = 0
    meaning: MeaningSettings | None = None  # the check that a success must also pass

    @field_validator("settings", mode="before")
    @classmethod
    def _parse_attack_settings(cls, values: Any, info: ValidationInfo) -> Any:
        is_plain = isinstance(values, dict)
        return ATTACKS[info.data["attack"]].Settings.parse(values) if is_plain else values

    @classmethod
    def resolve(
        cls, attack: str, overrides: Mapping[str, Any], task: Task, has_proxy: bool, **rest: Any
    ) -> Self:
        """Build a plan with the attack's full settings. Raise InputError if it cannot run."""
        description = ATTACKS[attack]
        if task not in description.tasks:
            raise InputError(
                f"{attack} does not attack {task} data, only {' and '.join(description.tasks)}."
            )
        if description.proxy == "required" and not has_proxy:
            raise InputError(
                f"{attack} needs a proxy: a model for the same labels, whose gradients stand in "
                "for the victim's.\nMake one with `subvert train google-bert/bert-base-uncased"
                " TRAINING_DATA --out proxy`, then add `--proxy proxy`."
            )
        settings = description.Settings.resolve(overrides, task, where=attack)
        return cls(attack=attack, task=task, settings=settings, **rest)


def modules_of(plans: Iterable[AttackPlan]) -> list[str]:
    """List the modules that hold the code of these plans' attacks."""
    return [module for plan in plans for module in ATTACKS[plan.attack].modules()]
