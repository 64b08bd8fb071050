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
from subvert.tasks.goal_scope import GoalOptions

METRICS_KEY = "metrics"
Names = Annotated[tuple[Annotated[str, StringConstraints(to_lower=True)], ...], Several]
Defences = Annotated[tuple[Literal["unicode", "spelling", "vocabulary"], ...], Several]
_COLUMN = "The column of {}, by its name or its position from 1."


class DefenceOptions(Settings):
    defence: Defences = option(
        (), "Correct each text before the model reads it: unicode, spelling or vocabulary."
    )
    own_word: Annotated[tuple[str, ...], Several] = option(
        (), "A word that the defence leaves alone."
    )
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

    attack: Names = option((), f"The attack: {', '.join(ATTACKS.ours)}. Default: {DEFAULT_ATTACK}.")
    preset: Literal["realistic"] | None = option(
        None, "realistic allows only one believable slip of the finger in each text."
    )
    settings: dict[str, dict[str, Any]] = option(
        {}, "Change a setting, as in scalpel.rounds=3. The value is YAML."
    )
    seed: Seed = option(0, "The seed of every random choice.")
    verify: VerifyMode = option(
        "auto", "How to check survivors against every single edit: auto, screen, exact or none."
    )
    worst_case: bool = option(
        False, "Run the attacks cheapest first, each on the targets that are still unbroken."
    )
    keep_meaning: bool = option(False, "Count only texts that pass the meaning check.")
    edit_premise: bool = option(False, "In pairs, edit the premise and leave the hypothesis alone.")
    positive: str | None = option(
        None, "The label that a filter flags. All other labels mean not flagged."
    )
    threshold: float | None = option(
        None, "Flag a text from this probability on. Default: the best class, or else 0.5."
    )
    false_alarm_rate: float | None = option(
        None, "Choose the threshold that flags this share of harmless rows.", gt=0, lt=1
    )

    @property
    def allows_one_edit(self) -> bool:
        """Tell whether each text gets just one edit, so that all its edits can be listed."""
        return self.max_edits == 1 or (self.preset is not None and self.max_edits != 0)


class ZeroShotOptions(Settings):
    candidate_label: Annotated[tuple[str, ...], Several] = option(
        (), "One of a zero-shot classifier's labels."
    )
    template: str | None = option(None, "Its hypothesis, with {} in the label's place.")


class DataOptions(Settings):
    limit: PositiveInt | None = option(None, "Use a random sample of this many rows.")
    text_column: str | None = option(None, _COLUMN.format("texts"))
    label_column: str | None = option(None, _COLUMN.format("labels"))
    premise_column: str | None = option(None, _COLUMN.format("a pair's first texts"))
    hypothesis_column: str | None = option(None, _COLUMN.format("a pair's second texts"))
    tokens_column: str | None = option(None, _COLUMN.format("tokens"))
    tags_column: str | None = option(None, _COLUMN.format("tags or spans"))
    header: bool | None = option(None, "Whether the first row names the columns. Default: a guess.")
    encoding: EncodingName = option("utf-8", "The encoding of a text file, such as windows-1252.")
    split: str | None = option(
        None, "The split of a hub data set or a folder. Default: test, or train for training."
    )
    subset: str | None = option(None, "A hub data set's config, or a workbook's sheet.")
    map_label: dict[str, str] = option(
        {}, "Match a label, tag or type of the data to the model's, as in spam=LABEL_1."
    )
    own_predictions: bool = option(False, "Ignore the labels, and attack what the model says.")

    @property
    def layout(self) -> Layout:
        named = {role: getattr(self, f"{role}_column") for role in get_args(Role)}
        columns = {role: name for role, name in named.items() if name is not None}
        return self.part(Layout).changed(columns=columns)


class OutputOptions(Settings):
    metric: Names = option((), f"A metric to add: {', '.join(METRICS.ours)}.")
    check_meaning: bool = option(
        True, "Whether to check that successes kept the meaning. Default: only attack does."
    )
    noise: bool | None = option(
        None, "Whether to measure everyday noise too. Default: no for a function and in a gate."
    )
    overwrite: bool = option(False, "Start afresh, and replace the results in the folder.")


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
                raise InputError(
                    f"{name} cannot be limited to one slip. Drop --preset, or use {able}."
                )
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
