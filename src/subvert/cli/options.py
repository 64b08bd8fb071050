"""Make command-line flags from the fields of settings, and read their values back."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Annotated, Any, TypeVar, get_args

import typer
import yaml
from pydantic.fields import FieldInfo

from subvert.errors import InputError
from subvert.operations.options import (
    DataOptions,
    OutputOptions,
    SearchOptions,
    ZeroShotOptions,
)
from subvert.settings.base import Settings, option
from subvert.settings.run import Hardware
from subvert.tasks.goal_scope import GoalOptions

Command = TypeVar("Command", bound=Callable[..., None])

Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A hub id, a folder, or a function as in serve.py:predict."
    ),
]
Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, JSON Lines, Parquet, Excel, CoNLL or fastText file, a folder of texts by "
        "label, a hub data set, or a bundled sample such as sample:snips/test.",
    ),
]
Proxy = Annotated[
    str | None,
    typer.Option(help="A second model with the same labels, whose gradients guide the search."),
]
Kinds = Annotated[
    list[str] | None,
    typer.Option(
        "--kind", help="A disguise's name, a tricks.json, or FILE.py:FUNCTION. May be repeated."
    ),
]


class FunctionOptions(Settings):
    """The flags that say how a function is called. The API takes each as a keyword."""

    labels: tuple[str, ...] = option((), "The name of the function's next numbered label or score.")
    max_calls: int | None = option(None, "The most texts to send the function.")
    batch_size: int = option(32, "How many texts to send in one call.")


SHARED: list[type[Settings]] = [SearchOptions, GoalOptions, DataOptions, OutputOptions, Hardware]
_PANELS = dict(zip(SHARED, ("Attack", "Goal", "Data", "Output", "Hardware"), strict=True))
_PANELS |= {ZeroShotOptions: "Zero-shot", FunctionOptions: "A function as the model"}
_FLAGS = {"settings": "--set", "labels": "--label"}  # these differ from their keywords


def with_flags(
    *kinds: type[Settings], only: Collection[str] = (), without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Make a decorator that gives a command a flag for each field of these settings.

    `without` names fields to leave out, and `only` names single fields of `SHARED` to add. The
    command receives the values in `**flags`.
    """

    def extend(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        for kind in dict.fromkeys((*kinds, *SHARED)):
            for name, field in kind.model_fields.items():
                wanted = name not in without if kind in kinds else name in only
                if wanted and field.description:
                    parameters.append(_parameter(name, field, _PANELS.get(kind)))
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return extend


def given(flags: Mapping[str, Any], kind: type[Settings] | None = None) -> dict[str, Any]:
    """Convert the flags that the user gave, or only those of `kind`, into keywords for the API."""
    values = {
        name: value
        for name, value in flags.items()
        if value is not None and (kind is None or name in kind.model_fields)
    }
    return values | {k: read(values[k]) for k, read in _READERS.items() if k in values}


def parse_labels(assignments: Sequence[str]) -> dict[str, str]:
    pairs = [assignment.rpartition("=") for assignment in assignments]
    if not all(data_label and label for data_label, _, label in pairs):
        raise InputError("--map-label takes DATA_LABEL=MODEL_LABEL, such as spam=LABEL_1.")
    return {data_label: label for data_label, _, label in pairs}


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """Turn `cwba.glyphs.width=64` into {"cwba": {"glyphs": {"width": 64}}}."""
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


_READERS = {"settings": parse_overrides, "map_label": parse_labels}


def _parameter(name: str, field: FieldInfo, panel: str | None) -> inspect.Parameter:
    """Declare a field's flag. Its default is None, so that the settings' own default applies."""
    parts, text, default = [field.annotation], field.description or "", field.default
    for part in parts:
        parts += get_args(part)
    kind: Any = next((simple for simple in (bool, int, float) if simple in parts), str)
    if isinstance(default, tuple | dict):
        kind, text = list[str], f"{text} May be repeated."
    elif default is not None and kind is not bool:
        text += f" Default: {default}."
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    if kind is bool and default is not False:
        flag += f"/--no-{flag[2:]}"
    annotation = Annotated[kind | None, typer.Option(flag, help=text, rich_help_panel=panel)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
