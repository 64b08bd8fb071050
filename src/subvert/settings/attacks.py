"""The base of each attack's settings, with its named presets."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field

from subvert.errors import InputError
from subvert.records import Task
from subvert.settings.base import Settings

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
Similarity = Annotated[float, Field(ge=-1, le=1)]  # a cosine


class AttackSettings(Settings):
    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        """Where the preset, on this task, differs from the fields' defaults."""
        return {}

    @classmethod
    def resolve(cls, overrides: Mapping[str, Any], task: Task, where: str = "") -> Self:
        """The defaults, then the preset, then the user's own values."""
        preset = cls.preset_values(overrides.get("preset", "default"), task)
        return cls.parse(_merge(preset, overrides), where)

    def changes(self, task: Task) -> dict[str, Any]:
        """By dotted key, each value that is not the default for this task."""
        try:
            usual = self.resolve({}, task).plain()
        except InputError:  # a plug-in's setting may have no default
            return _flat(self.model_dump(mode="json", exclude_defaults=True))
        defaults = _flat(usual)
        return {k: v for k, v in _flat(self.plain()).items() if defaults.get(k) != v}


def _flat(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        flat |= _flat(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat


def _merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**base, **overrides}
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge(base[key], value)
    return merged
