"""The options of an attack on one model. Each is a flag, and a keyword in Python."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import ConfigDict, PositiveInt, StringConstraints, field_validator, model_validator

from subvert.attacks.catalogue import ATTACKS, DEFAULT_ATTACK, attacks_that, check_goal
from subvert.data.layout import EncodingName, Layout, Role
from subvert.errors import InputError, listing
from subvert.metrics.catalogue import METRICS, metric_settings
from subvert.records import Task
from subvert.runner.plan import AttackPlan
from subvert.settings.base import Settings, Several, option
from subvert.settings.resources import DataName
from subvert.settings.run import Budget, Hardware, Seed, VerifyMode
from subvert.tasks.flagging import DecisionRule
from subvert.tasks.goal_filter import GoalOptions

METRICS_KEY = "metrics"
Names = Annotated[tuple[Annotated[str, StringConstraints(to_lower=True)], ...], Several]
Defences = Annotated[tuple[Literal["unicode", "spelling", "vocabulary"], ...], Several]
_COLUMN = "The column's name, or its position from 1."


class DefenceOptions(Settings):
    defence: Defences = option((), "unicode, spelling or vocabulary, in front of the model.")
    own_word: Annotated[tuple[str, ...], Several] = option((), "A word that a defence keeps.")
    words_from: Annotated[tuple[DataName, ...], Several] = option(
        (), "A .txt list of such words, or training data to learn them from."
    )

    @field_validator("words_from", mode="before")
    @classmethod
    def _paths_as_text(cls, given: Any) -> Any:
        sources = given if isinstance(given, list | tuple) else [given]
        return [os.fspath(each) if isinstance(each, os.PathLike) else each for each in sources]

    @model_validator(mode="after")
    def _words_have_a_use(self) -> Self:
        if (self.own_word or self.words_from) and not {"spelling", "vocabulary"} & {*self.defence}:
            raise InputError("Own words are for a defence. Add --defence spelling or vocabulary.")
        return self


NO_DEFENCE: dict[str, Any] = dict.fromkeys(DefenceOptions.model_fields, ())


class SearchOptions(DefenceOptions, Budget):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    attack: Names = option((), f"{', '.join(ATTACKS.ours)}. Default: {DEFAULT_ATTACK}.")
    preset: Literal["realistic"] | None = option(None, "realistic: one believable slip in a word.")
    settings: dict[str, dict[str, Any]] = option({}, "NAME.KEY=VALUE, of an attack or of metrics.")
    seed: Seed = option(0, "Decides every random choice.")
    verify: VerifyMode = option(
        "auto", "How to check survivors of one edit: auto (a sample), screen, exact or none."
    )
    worst_case: bool = option(False, "Cheapest attack first, each on what is still unbroken.")
    keep_meaning: bool = option(False, "Search on until a success keeps the meaning.")
    edit_premise: bool = option(False, "In pairs, freeze the hypothesis instead.")
    positive: str | None = option(None, "The label that is flagged. All others mean not flagged.")
    threshold: float | None = option(
        None, "Flag a label from this probability on. Default: the best class, or else 0.5."
    )
    false_alarm_rate: float | None = option(
        None, "Choose the threshold that flags this share of harmless rows.", gt=0, lt=1
    )

    @property
    def allows_one_edit(self) -> bool:
        """Tell whether each text gets just one edit, so that all its edits can be listed."""
        return self.max_edits == 1 or (self.preset is not None and self.max_edits != 0)


class ZeroShotOptions(Settings):
    candidate_label: Annotated[tuple[str, ...], Several] = option((), "A label to choose among.")
    template: str | None = option(None, "The hypothesis, with {} for the label.")


class DataOptions(Settings):
    limit: PositiveInt | None = option(None, "Use a seeded random sample of N rows.")
    text_column: str | None = option(None, _COLUMN)
    label_column: str | None = option(None, _COLUMN)
    premise_column: str | None = option(None, _COLUMN)
    hypothesis_column: str | None = option(None, _COLUMN)
    tokens_column: str | None = option(None, _COLUMN)
    tags_column: str | None = option(None, _COLUMN)
    header: bool | None = option(None, "Whether the first row names the columns. Default: a guess.")
    encoding: EncodingName = option("utf-8", "Of a text file, such as windows-1252.")
    split: str | None = option(None, "Of a hub data set or a folder. Default: test, or train.")
    subset: str | None = option(None, "A hub data set's config, or a workbook's sheet.")
    map_label: dict[str, str] = option({}, "DATA_LABEL=MODEL_LABEL; in tagging, a tag or type.")
    own_predictions: bool = option(False, "Ignore the labels, and attack what the model says.")

    @property
    def layout(self) -> Layout:
        named = {role: getattr(self, f"{role}_column") for role in get_args(Role)}
        columns = {role: name for role, name in named.items() if name is not None}
        return self.part(Layout).changed(columns=columns)


class OutputOptions(Settings):
    metric: Names = option((), f"{', '.join(METRICS.ours)}.")
    check_meaning: bool = option(True, "Report how many of the successes kept the meaning.")
    noise: bool | None = option(
        None, "Measure everyday noise too. Default: unless it is a function."
    )
    overwrite: bool = option(False, "Replace outcomes made with other settings.")


# The options of the commands that do not search.
NOISE_OPTIONS = {
    *DataOptions.model_fields,
    *DefenceOptions.model_fields,
    *ZeroShotOptions.model_fields,
    *Hardware.model_fields,
    *("seed", "edit_premise", "positive", "threshold", "from_label", "first_tag", "leak"),
    "false_alarm_rate",
    "overwrite",
}
TRICK_OPTIONS = NOISE_OPTIONS - {"edit_premise", "first_tag", "leak"}
TRAINING_OPTIONS = {*DataOptions.model_fields, *Hardware.model_fields, "seed"}
TRAINING_OPTIONS -= {"map_label", "own_predictions"}
MEASURING_OPTIONS = {*Hardware.model_fields, "metric", "settings"}


class AttackOptions(
    OutputOptions, DataOptions, GoalOptions, ZeroShotOptions, SearchOptions, Hardware
):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        for name in self.attack:
            check_goal(name, self.to_label)
            if self.preset and ATTACKS[name].realistic is None:
                able = attacks_that(lambda attack: attack.realistic is not None)
                raise InputError(f"{name} cannot keep to one slip. Drop --preset, or use {able}.")
        if self.template is not None and not self.candidate_label:
            raise InputError("--template is for a zero-shot classifier. Add --candidate-label.")
        if self.false_alarm_rate is not None and self.positive is None:
            raise InputError("--false-alarm-rate needs the flagged label. Add --positive LABEL.")
        if self.false_alarm_rate is not None and self.threshold is not None:
            raise InputError("--false-alarm-rate chooses the threshold. Leave out one of the two.")
        self.required_metrics()
        return self

    @classmethod
    def parse_for(cls, command: str, used: Collection[str], values: Mapping[str, Any]) -> Self:
        """Validate the options of a command that has only some, and refuse the others."""
        if strays := [key for key in values if key in cls.model_fields and key not in used]:
            raise InputError(f"{command} has no use for {listing(strays)}. Leave that out.")
        return cls.parse(values)

    @property
    def rule(self) -> DecisionRule:
        goal_labels = tuple(filter(None, (*self.from_label, self.to_label)))
        is_open = self.false_alarm_rate is not None
        threshold = 0.5 if is_open else self.threshold
        return DecisionRule(threshold, self.positive, goal_labels, self.map_label, is_open=is_open)

    def metric_settings(self, name: str) -> Any:
        return metric_settings(name, self.settings.get(METRICS_KEY, {}))

    def required_metrics(self) -> dict[str, Settings]:
        """Give the settings of each metric that the user names, configures or depends on."""
        names = [
            *self.metric,
            *self.settings.get(METRICS_KEY, {}),
            *(["meaning"] if self.keep_meaning else []),
        ]
        return {name: self.metric_settings(name) for name in names}

    def check_overrides(self, attacks: Sequence[str]) -> None:
        if strays := [name for name in self.settings if name not in (*attacks, METRICS_KEY)]:
            raise InputError(f"--set names {strays[0]!r}, and this run has {listing(attacks)}.")

    def plan(self, attack: str, task: Task, has_proxy: bool) -> AttackPlan:
        meaning = self.metric_settings("meaning") if self.keep_meaning else None
        rest = {"budget": self.part(Budget), "seed": self.seed, "meaning": meaning}
        values = {
            **((self.preset and ATTACKS[attack].realistic) or {}),
            **self.settings.get(attack, {}),
        }
        return AttackPlan.resolve(attack, values, task, has_proxy, **rest)
