"""DeepWordBug's settings and needs. docs/attacks.md explains them."""

from typing import Any

from pydantic import PositiveInt

from subvert.attacks.description import Description
from subvert.attacks.words.settings import GreedySettings
from subvert.records import Task


class DeepWordBugSettings(GreedySettings):
    max_distance: PositiveInt = 30
    spare_stopwords: bool = True
    tries: PositiveInt = 1  # whole searches, each with fresh typos

    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        return {Task.TAGGING: {"spare_stopwords": False, "tries": 25}}.get(task, {})


class DeepWordBugDescription(Description):
    title = "DeepWordBug"
    implementation, Settings = "DeepWordBug", DeepWordBugSettings
