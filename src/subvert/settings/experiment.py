"""What an experiment is made of: its data sets, models and attacks."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from subvert.records import Task
from subvert.settings.base import Settings
from subvert.settings.run import Budget, TrainingSettings
from subvert.settings.tables import Name

Column = Literal["text", "label", "premise", "hypothesis", "tokens", "tags"]


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise ValueError("no such encoding. Try utf-8, windows-1252 or utf-16") from None
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class Layout(Settings):
    """How a source differs from the usual columns."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    subset: str | None = None  # a hub data set's config
    revision: str | None = None
    columns: dict[Column, str] = Field(default_factory=dict)  # its name for each, or a position
    header: bool | None = None  # whether a file's first row names the columns; None guesses
    encoding: Encoding = "utf-8"  # of a text file
    label_names: tuple[str, ...] = ()  # for labels or tags that are numbered from 0


class DataSpec(Layout):
    task: Task
    test: str
    train: str | None = None
    test_split: str = "test"
    train_split: str = "train"
    rows: PositiveInt = 100
    attacked_train_rows: PositiveInt = 500
    evaluated_rows: PositiveInt | None = None
    edit_premise: bool = False
    note: str = ""  # printed under the papers' tables that use it


class ModelSpec(Settings):
    checkpoint: str | None = None
    base: str | None = None
    data: Name | None = None
    training: TrainingSettings = TrainingSettings()
    skip_rows: NonNegativeInt = 0  # of the seeded order in which training takes its rows
    retrain: Name | None = None  # another model, trained anew with the examples of `attack`
    attack: Name | None = None
    proxy: Name | None = None

    @model_validator(mode="after")
    def _is_given_trained_or_retrained(self) -> Self:
        given = set(self.model_dump(exclude_defaults=True))
        forms = (
            ({"checkpoint"}, {"training"}),
            ({"base", "data"}, {"training", "skip_rows"}),
            ({"retrain", "attack"}, {"proxy"}),
        )
        if not any(needed <= given <= needed | optional for needed, optional in forms):
            raise ValueError("give either checkpoint, or base and data, or retrain and attack")
        return self


class AttackSpec(Settings):
    method: str = ""
    settings: dict[str, Any] = Field(default_factory=dict)
    by_data: dict[Name, dict[str, Any]] = Field(default_factory=dict)  # over `settings`
    budget: Budget = Budget()
    keep_meaning: bool = False
    row_share: Annotated[float, Field(gt=0, le=1)] = 1.0  # of a data set's rows, if it is slow
    worst_of: tuple[Name, ...] = ()  # other attacks, each with its own settings and budget

    @model_validator(mode="after")
    def _is_one_or_several(self) -> Self:
        own = set(self.model_dump(exclude_defaults=True)) - {"worst_of", "row_share"}
        if own if self.worst_of else not self.method:
            raise ValueError("give either a method, or worst_of and nothing else")
        return self
