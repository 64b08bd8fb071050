"""The base of each attack's settings, with its named presets."""

from collections.abc import Mapping
from typing import Any, Self

from subvert.errors import InputError
from subvert.records import Task
from subvert.settings.base import Settings, flattened


class AttackSettings(Settings):
    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        """Give the values in which a preset differs from the fields' defaults on this task."""
        return {}

    @classmethod
    def resolve(cls, overrides: Mapping[str, Any], task: Task, where: str = "") -> Self:
        """Build the settings. The user's values override the preset, which overrides defaults."""
        preset = cls.preset_values(overrides.get("preset", "default"), task)
        return cls.parse(_merge(preset, overrides), where)

    def changes(self, task: Task) -> dict[str, Any]:
        """List each value that is not the default for this task, by its dotted key."""
        try:
            usual = self.resolve({}, task).plain()
        except InputError:  # a plug-in's setting may have no default
            return flattened(self.model_dump(mode="json", exclude_defaults=True))
        defaults = flattened(usual)
        return {k: v for k, v in flattened(self.plain()).items() if defaults.get(k) != v}


def _merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**base, **overrides}
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge(base[key], value)
    return merged
