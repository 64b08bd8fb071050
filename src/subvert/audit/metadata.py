"""What an audit stores beside its outcomes, in the metadata of outcomes.parquet."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from subvert.operations.source import IN_MEMORY
from subvert.records import GoalSpec, Task
from subvert.settings.run import Budget


class _Stored(BaseModel):
    """A record that is written back with the keys that it was given, declared here or not."""

    model_config = ConfigDict(extra="allow", frozen=True, use_enum_values=True)

    def plain(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class ModelRecord(_Stored):
    """A victim or a proxy, as `Victim.describe` gives it."""

    name: str
    fingerprint: str
    labels: list[str]
    level: str | None = None  # what the model gives an attack, in words
    tag_names: dict[str, str] = {}
    threshold: float | None = None
    positive: str | None = None
    given_labels: list[str] | None = None  # the names that the user gave a function's outputs


class Survey(_Stored):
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


class AttackRecord(_Stored):
    """One attack's run, as `PreparedAttack.describe` gives it."""

    seconds: float
    one_off_seconds: dict[str, float] = {}  # for work that all targets share, by its name
    budget: Budget = Budget()
    access: str | None = None
    proxy: ModelRecord | None = None
    settings: dict[str, Any] = {}
    changed_settings: dict[str, Any] | None = None  # None if the defaults of its day are unknown
    answers_repeat: bool = True
    caveats: list[str] = []


class VerificationRecord(_Stored):
    rules: str  # the edits that were tried, in words
    seconds: float


class AuditMetadata(_Stored):
    victim: ModelRecord
    attacks: dict[str, AttackRecord]
    versions: dict[str, str]
    verification: VerificationRecord | None = None  # None unless the cap was one edit
    survey: Survey = Survey()
    request: dict[str, Any] = {}
    options: dict[str, Any] | None = None  # those that the user set
    calls: int | None = None  # the number of texts sent to a function. None for a network
    unrated: dict[str, list[str]] = {}  # by row, the outputs that a replay must not judge
    own_words: list[str] = []  # stored so that a replay does not need the user's word files
