"""Write the manual's pages of flags and settings, from the help that each declares."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from subvert.attacks.catalogue import ATTACKS, DEFAULT_ATTACK, VERIFIER
from subvert.cli import app
from subvert.lexicon.settings import GlyphSettings
from subvert.metrics.catalogue import METRICS
from subvert.records import Task
from subvert.settings.base import Settings

DOCS = Path(__file__).parents[1] / "docs"
Row = tuple[str, str]
NOTICE = "<!-- Written by tools/reference.py. Change the help in the source, and run that. -->"
COMMANDS_OPENING = """\
# Commands and flags

This page lists each command with its own flags, and then [the shared flags](#flags-attack).
[The guides](../README.md#manual) show them in use.

Bad input ends a command before any long work, with a short message and the exit status 2.
If errors leave an audit with no result, `attack`, `try` and `measure` exit with 3."""
SETTINGS_OPENING = """\
# Settings of attacks and metrics

Change a setting of [an attack](attacks.md) with `--set NAME.KEY=VALUE`, and one of
[a metric](metrics.md) with `--set metrics.NAME.KEY=VALUE`. The value is YAML, as in
`--set 'cwba.word_counts=[1,2]'`."""


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def in_code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def commands_page() -> Iterator[str]:
    """List each command with its own flags, and then the flags that commands share, by topic."""
    yield COMMANDS_OPENING
    commands_by_row: dict[str, dict[Row, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, command in typer.main.get_command(app).commands.items():
        usage, own_rows = [name], []
        for parameter in command.params:
            if parameter.param_type_name == "argument":
                usage.append(parameter.metavar)
                continue
            if parameter.required:
                usage.append(f"{parameter.opts[0]} DIR")
            row = in_code([*parameter.opts, *parameter.secondary_opts]), parameter.help
            if topic := parameter.rich_help_panel:
                commands_by_row[topic][row].append(name)
            else:
                own_rows.append(row)
        yield f"## {name}\n\n`subvert {' '.join(usage)}`\n\n{command.help}"
        if own_rows:
            yield table(["Flag", "Meaning"], own_rows)
    for topic, rows in commands_by_row.items():
        yield f"## Flags: {topic}"
        cells = [(*row, ", ".join(names)) for row, names in rows.items()]
        yield table(["Flag", "Meaning", "Commands"], cells)


def settings_page() -> Iterator[str]:
    yield SETTINGS_OPENING
    for name in sorted(ATTACKS.ours):
        fields = dict(ATTACKS[name].Settings.model_fields)
        columns = {"Default": {}}
        if fields.pop("preset", None):
            columns["With `preset=paper`"] = {"preset": "paper"}
        yield f"## {name}"
        if name == VERIFIER:
            yield f"It also has those of {DEFAULT_ATTACK}'s settings that limit the edits."
            fields = {key: fields[key] for key in ATTACKS[name].Settings.__annotations__}
        rows = [
            (f"`{key}`", meaning(field), *(by_task(name, key, given) for given in columns.values()))
            for key, field in fields.items()
        ]
        yield table(["Key", "Meaning", *columns], rows)
    yield "## Glyphs\n\nThese keys go under `cwba.glyphs` and `scalpel.lookalike_glyphs`."
    yield table(["Key", "Meaning", "Default"], plain_rows(GlyphSettings))
    yield "## Metrics\n\n`metrics.NAME=VALUE` is short for `metrics.NAME.model=VALUE`."
    rows = [row for name in METRICS.ours for row in plain_rows(METRICS[name].Settings, f"{name}.")]
    yield table(["Key", "Meaning", "Default"], rows)


def plain_rows(kind: type[Settings], prefix: str = "") -> list[tuple[str, ...]]:
    fields = kind.model_fields.items()
    return [(f"`{prefix}{key}`", meaning(field), shown(field.default)) for key, field in fields]


def meaning(field: FieldInfo) -> str:
    """Give a setting's help, with its choices if it has a few named ones."""
    parts = [field.annotation]
    for part in parts:
        parts += get_args(part)
    choices = [choice for part in parts if get_origin(part) is Literal for choice in get_args(part)]
    return field.description + (f" Choices: {in_code(choices)}." if choices else "")


def by_task(attack: str, key: str, given: dict[str, str]) -> str:
    """Give a setting's value for single texts, and for each task on which it has another."""
    kind = ATTACKS[attack].Settings
    values = {task: kind.resolve(given, task).plain()[key] for task in ATTACKS[attack].tasks}
    if isinstance(usual := values[Task.TEXT], dict):
        changed = usual.items() - GlyphSettings().plain().items()
        return in_code(f"{k}={v}" for k, v in sorted(changed)) or "see [Glyphs](#glyphs)"
    others = [f"{task}: {shown(value)}" for task, value in values.items() if value != usual]
    return "; ".join([shown(usual), *others])


def shown(value: Any) -> str:
    if value is None:
        return "none"
    text = value if isinstance(value, str) else json.dumps(value)
    text = "".join(c if c.isprintable() else f"\\u{ord(c):04x}" for c in text)
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def pages() -> dict[Path, str]:
    parts = {"commands.md": commands_page(), "settings.md": settings_page()}
    return {DOCS / name: "\n\n".join([NOTICE, *page]) + "\n" for name, page in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
