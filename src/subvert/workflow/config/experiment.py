"""What an experiment is made of: its data sets, models and attacks."""

from typing import Any, Self

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from subvert.data.layout import Layout
from subvert.operations.options import DefenceOptions
from subvert.records import Task
from subvert.settings.base import Settings, Share
from subvert.settings.resources import DataName, FileName, ModelName
from subvert.settings.run import Budget
from subvert.tasks.goal_scope import GoalOptions
from subvert.training.settings import TrainingSettings
from subvert.workflow.config.tables import Name


class DataSpec(Layout):
    task: Task
    test: DataName
    train: DataName | None = None
    test_split: str = "test"
    train_split: str = "train"
    rows: PositiveInt = 100
    attacked_train_rows: PositiveInt = 500
    evaluated_rows: PositiveInt | None = None
    edit_premise: bool = False
    first_tag: bool | None = None  # every attack's goal; None: if the papers' tables are built
    max_words: PositiveInt | None = None  # longer texts are cut
    digests: FileName | None = None  # a folder that lists, for each split, the rows to keep
    note: str = ""  # printed under the papers' tables that use it


class ModelSpec(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    checkpoint: ModelName | None = None
    positive: str | None = None
    threshold: float | None = None
    map_label: dict[str, str] = Field(default_factory=dict)
    base: ModelName | None = None
    data: Name | None = None
    training: TrainingSettings = TrainingSettings()
    skip_rows: NonNegativeInt = 0  # of the seeded order in which training takes its rows
    retrain: Name | None = None  # another model, trained anew with the examples of `attack`
    attack: Name | None = None
    proxy: Name | None = None

    @model_validator(mode="after")
    def _is_given_trained_or_retrained(self) -> Self:
        given = set(self.model_dump(exclude_defaults=True)) - {"positive", "threshold"}
        forms = (
            ({"checkpoint"}, {"training", "map_label"}),
            ({"base", "data"}, {"training", "skip_rows"}),
            ({"retrain", "attack"}, {"proxy"}),
        )
        if not any(needed <= given <= needed | optional for needed, optional in forms):
            raise ValueError("give either checkpoint, or base and data, or retrain and attack")
        return self


class Conditions(DefenceOptions, GoalOptions):
    """What holds for a whole run, however many attacks it has."""


class AttackSpec(Conditions):
    method: str = ""
    settings: dict[str, Any] = Field(default_factory=dict)
    by_data: dict[Name, dict[str, Any]] = Field(default_factory=dict)  # these override `settings`
    budget: Budget = Budget()
    keep_meaning: bool = False
    row_share: Share = 1.0  # of a data set's rows, if it is slow
    worst_of: tuple[Name, ...] = ()  # other attacks, each with its own settings and budget
    title: str = ""  # in the tables, in place of the method's name
    note: str = ""  # printed under the tables that show it

    @model_validator(mode="after")
    def _is_one_or_several(self) -> Self:
        own = set(self.model_dump(exclude_defaults=True)) - {
            "worst_of",
            "row_share",
            "title",
            "note",
        }
        own -= set(Conditions.model_fields)
        if own if self.worst_of else not self.method:
            raise ValueError("give either a method, or worst_of and nothing else")
        return self
