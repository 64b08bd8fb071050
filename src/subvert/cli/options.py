"""Flags that several commands share, and their way into settings."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

import typer
import yaml

from subvert.errors import InputError
from subvert.settings.audit import COLUMN_ROLES, AuditSettings
from subvert.settings.catalogue import ATTACKS, DEFAULT_ATTACK
from subvert.settings.metrics import METRICS

Command = TypeVar("Command", bound=Callable[..., None])

Model = Annotated[str, typer.Argument(metavar="MODEL", help="A hub id or a folder.")]
Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, JSON Lines, Parquet, Excel, CoNLL or fastText file, a folder of texts by "
        "label, a hub data set, or a bundled sample such as sample:snips/test.",
    ),
]
Proxy = Annotated[
    str | None, typer.Option(help="A model whose gradients stand in for the victim's.")
]
_Many = list[str] | None

# By panel of the help: each flag's name, type and help. Its default is that of AuditSettings.
_FLAGS: dict[str, dict[str, tuple[Any, str]]] = {
    "Attack": {
        "attack": (_Many, f"{', '.join(ATTACKS)}. May be repeated. Default: {DEFAULT_ATTACK}."),
        "set": (_Many, "NAME.KEY=VALUE: a setting of an attack, or of metrics. May be repeated."),
        "seed": (int | None, "Decides every random choice. Default: 0."),
        "max_edits": (int | None, "Cap on edit distance."),
        "max_queries": (int | None, "Cap on queries a target."),
        "max_words_changed": (float | None, "Cap on the share of words changed, such as 0.2."),
        "max_seconds": (float | None, "Cap on the work for one target."),
        "worst_case": (bool, "Cheapest attack first, each on what is still unbroken."),
        "keep_meaning": (bool, "Search on until a success keeps the meaning."),
        "edit_premise": (bool, "In pairs, freeze the hypothesis instead."),
        "defence": (_Many, "unicode or spelling, in front of the model. May be repeated."),
    },
    "Goal": {
        "to_label": (str | None, "Succeed only on reaching this label."),
        "from_label": (_Many, "Attack only targets with this label. May be repeated."),
        "threshold": (float | None, "Of a single-logit or multi-label model. Default: 0.5."),
        "drop": (str | None, "Multi-label: whether one of a text's labels must fall, or all."),
    },
    "Data": {
        "limit": (int | None, "Use a seeded random sample of N rows."),
        **{
            f"{role}_column": (
                str | None,
                f"The column of the {role}: its name, or position from 1.",
            )
            for role in COLUMN_ROLES
        },
        "header": (bool | None, "Whether the first row names the columns. Default: worked out."),
        "encoding": (str | None, "Of a text file, such as windows-1252. Default: utf-8."),
        "split": (
            str | None,
            "Of a hub data set or a folder. Default: test, or train for training.",
        ),
        "subset": (str | None, "A hub data set's config, or a workbook's sheet."),
        "map_label": (_Many, "DATA_LABEL=MODEL_LABEL; in tagging, a tag or type. May be repeated."),
        "own_predictions": (bool, "Ignore the labels, and attack what the model says."),
    },
    "Output": {
        "metric": (_Many, f"{', '.join(METRICS)}. May be repeated."),
        "check_meaning": (bool | None, "Report how many of the successes kept the meaning."),
        "overwrite": (bool, "Replace outcomes made with other settings."),
    },
    "Hardware": {
        "device": (str | None, "cpu, cuda or cuda:N. Default: a GPU if any."),
        "precision": (str | None, "float32 or bfloat16. Default: bfloat16 on a GPU only."),
    },
}


def with_flags(*wanted: str, without: Sequence[str] = ()) -> Callable[[Command], Command]:
    """Give a command's `**flags` these panels or single flags, or by default all."""

    def extend(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        for panel, flags in _FLAGS.items():
            for name, (kind, text) in flags.items():
                if name not in without and (not wanted or {panel, name}.intersection(wanted)):
                    parameters.append(_parameter(name, kind, text, panel))
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return extend


def settings_of(flags: Mapping[str, Any]) -> AuditSettings:
    values = {name: value for name, value in flags.items() if value is not None}
    values["settings"] = parse_overrides(values.pop("set", ()))
    pairs = [pair.rpartition("=") for pair in values.pop("map_label", ())]
    if not all(own and label for own, _, label in pairs):
        raise InputError("--map-label takes DATA_LABEL=MODEL_LABEL, such as spam=LABEL_1.")
    return AuditSettings.parse({**values, "map_label": {own: label for own, _, label in pairs}})


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """`cwba.glyphs.width=64` becomes {"cwba": {"glyphs": {"width": 64}}}."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        *parents, key = path.strip().split(".")
        if not (equals and parents):
            raise InputError(
                f"--set takes NAME.KEY=VALUE, such as cwba.steps=60, not {assignment!r}."
            )
        level = overrides
        for parent in parents:
            level = level.setdefault(parent, {})
            if not isinstance(level, dict):
                raise InputError(f"--set gives {parent!r} both a value and keys.")
        try:
            level[key] = yaml.safe_load(text)
        except yaml.YAMLError:
            level[key] = text
    return overrides


def _parameter(name: str, kind: Any, text: str, panel: str) -> inspect.Parameter:
    spelling = [f"--{name.replace('_', '-')}"] * (kind is bool)  # with no --no- twin
    option = typer.Option(*spelling, help=text, rich_help_panel=panel)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind, option],
    )
