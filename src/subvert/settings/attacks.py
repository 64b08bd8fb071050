"""The base of each attack's settings, with its named presets."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field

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


def _merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**base, **overrides}
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge(base[key], value)
    return merged
