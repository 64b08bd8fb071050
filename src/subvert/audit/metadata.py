"""What an audit adds to the metadata of a run's outcomes."""

from typing import Any

from subvert.operations.source import IN_MEMORY
from subvert.records import GoalSpec, Task
from subvert.storage.metadata import RunMetadata, StoredRecord


class Survey(StoredRecord):
    """The rows that an audit attacked, and its goal.

    The workflow stores no survey with its outcomes, so every field has a neutral default.
    """

    source: str = IN_MEMORY
    source_rows: int = 0
    task: Task | None = None
    columns: dict[str, str] = {}  # the name of the column that plays each role
    label_mapping: dict[str, str] | None = None  # from the data's labels to the model's
    own_predictions: bool = False  # the rows have no labels, so the model's answers stand in
    known_labels: list[str] | None = None  # a function's answers that are known to be labels
    rows: int = 0
    targets: int = 0
    goal: str = ""  # `aim`, in words
    aim: GoalSpec = GoalSpec()
    edit_premise: bool = False
    raw_text: bool = False
    is_filter: bool = False  # the attacks met only the flagged texts, and the others got one slip
    defences: list[str] = []
    changed_settings: dict[str, Any] = {}  # the audit's options that are not at their defaults
    caveats: list[str] = []

    @property
    def is_empty(self) -> bool:
        return not self.model_fields_set


class AuditMetadata(RunMetadata):
    survey: Survey = Survey()
    request: dict[str, Any] = {}
    options: dict[str, Any] | None = None  # those that the user set
    calls: int | None = None  # the number of texts sent to a function. None for a network
    unrated: dict[str, list[str]] = {}  # by row, the outputs that a replay must not judge
    own_words: list[str] = []  # stored so that a replay does not need the user's word files
