"""The settings of an audit, a gate and a hardening. Each is a flag, and a keyword in Python."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import (
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from subvert.errors import InputError, listing, unknown_name
from subvert.settings.base import Settings, Several
from subvert.settings.catalogue import attack_entry
from subvert.settings.experiment import Encoding, Layout
from subvert.settings.metrics import METRICS, MetricModels
from subvert.settings.run import Budget, Hardware, Seed

METRICS_KEY = "metrics"
COLUMN_ROLES = ("text", "label", "premise", "hypothesis", "tokens", "tags")
Names = Annotated[tuple[Annotated[str, StringConstraints(to_lower=True)], ...], Several]
Share = Annotated[float, Field(ge=0, le=1)]


class AuditKeywords(TypedDict, total=False):
    """`AuditSettings` as callers write it. docs/commands.md explains each."""

    attack: str | Sequence[str]
    settings: dict[str, dict[str, Any]]
    limit: int | None
    seed: int
    max_queries: int | None
    max_edits: int | None
    max_words_changed: float | None
    max_seconds: float | None
    to_label: str | int | None
    from_label: str | int | Sequence[str | int]
    threshold: float | None
    drop: Literal["one", "all"]
    text_column: str | int | None
    label_column: str | int | None
    premise_column: str | int | None
    hypothesis_column: str | int | None
    tokens_column: str | int | None
    tags_column: str | int | None
    header: bool | None
    encoding: str
    map_label: dict[Any, Any]
    own_predictions: bool
    split: str | None
    subset: str | None
    edit_premise: bool
    defence: str | Sequence[str]
    metric: str | Sequence[str]
    check_meaning: bool
    keep_meaning: bool
    worst_case: bool
    device: str | None
    precision: str | None
    overwrite: bool


class AuditSettings(Budget, Hardware):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    attack: Names = ()  # by default, the best that the victim's access allows
    settings: dict[str, dict[str, Any]] = Field(default_factory=dict)  # by attack, or `metrics`
    limit: PositiveInt | None = None
    seed: Seed = 0

    to_label: str | None = None
    from_label: Annotated[tuple[str, ...], Several] = ()
    threshold: float | None = None
    drop: Literal["one", "all"] = "one"

    text_column: str | None = None
    label_column: str | None = None
    premise_column: str | None = None
    hypothesis_column: str | None = None
    tokens_column: str | None = None
    tags_column: str | None = None
    header: bool | None = None
    encoding: Encoding = "utf-8"
    map_label: dict[str, str] = Field(default_factory=dict)
    own_predictions: bool = False
    split: str | None = None
    subset: str | None = None
    edit_premise: bool = False

    defence: Annotated[tuple[Literal["unicode", "spelling"], ...], Several] = ()
    metric: Names = ()
    check_meaning: bool = True
    keep_meaning: bool = False
    worst_case: bool = False
    overwrite: bool = False

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        for name in self.attack:
            attack_entry(name)
        self.required_metrics()
        return self

    @property
    def budget(self) -> Budget:
        return Budget(**self.model_dump(include=set(Budget.model_fields)))

    @property
    def layout(self) -> Layout:
        named = {role: getattr(self, f"{role}_column") for role in COLUMN_ROLES}
        columns = {role: name for role, name in named.items() if name is not None}
        return Layout.parse(
            {"columns": columns, **self.model_dump(include={"subset", "header", "encoding"})}
        )

    @property
    def metric_models(self) -> MetricModels:
        return MetricModels.parse(self.settings.get(METRICS_KEY, {}), METRICS_KEY)

    def required_metrics(self) -> dict[str, Any]:
        """With their models: those that the user names, sets up or depends on."""
        names = [*self.metric, *self.settings.get(METRICS_KEY, {})]
        models = self.metric_models.plain()
        for name in names:
            if name not in METRICS:
                raise unknown_name("metric", name, METRICS)
        return {name: models.get(name) for name in [*names, *["meaning"] * self.keep_meaning]}

    def check_overrides(self, attacks: Sequence[str]) -> None:
        if strays := [name for name in self.settings if name not in (*attacks, METRICS_KEY)]:
            raise InputError(f"--set names {strays[0]!r}, and this run has {listing(attacks)}.")

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)


class GateSettings(Settings):
    tolerance: Share = 0.05
    min_clean_accuracy: Share | None = None
    min_accuracy_under_attack: Share | None = None


class HardeningSettings(Settings):
    rounds: PositiveInt = 6
    rows_per_round: PositiveInt = 800
    training_queries: PositiveInt = 6
    learning_rate: PositiveFloat | None = None
    batch_size: PositiveInt = 8  # rows, each with its adversarial texts
    max_length: Annotated[int, Field(ge=8)] = 256
