"""DeepWordBug's settings and needs."""

from typing import Any

from pydantic import PositiveInt

from subvert.attacks.description import Description
from subvert.attacks.words.settings import GreedySettings
from subvert.records import Task
from subvert.settings.base import option


class DeepWordBugSettings(GreedySettings):
    max_distance: PositiveInt = option(30, "The largest edit distance.")
    spare_stopwords: bool = option(True, "Skip stopwords in lower case, as TextAttack does.")
    tries: PositiveInt = option(1, "The number of whole searches, each with fresh typos.")

    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        return {Task.TAGGING: {"spare_stopwords": False, "tries": 25}}.get(task, {})


class DeepWordBugDescription(Description):
    title = "DeepWordBug"
    implementation, Settings = "DeepWordBug", DeepWordBugSettings
