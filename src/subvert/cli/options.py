"""Arguments that several commands share, and the parsing of `--set`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer
import yaml

from subvert.errors import InputError, listing, unknown_name
from subvert.settings.metrics import METRICS, MetricModels

METRICS_KEY = "metrics"

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A Parquet, CSV, TSV or JSON Lines file, a hub data set, or a bundled sample such "
        "as sample:snips/test. Columns: text, label; premise, hypothesis, label; or tokens, tags.",
    ),
]
Limit = Annotated[int | None, typer.Option(min=1, help="Use a seeded random sample of N rows.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides every random choice.")]
Split = Annotated[str, typer.Option(help="The split to read, if DATA is a hub data set.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N. Default: a GPU if any.")]
Precision = Annotated[
    str | None, typer.Option(help="float32 or bfloat16. Default: bfloat16 on a GPU only.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME.KEY=VALUE",
        help="A setting of an attack, or of `metrics`. May be repeated.",
    ),
]
Metrics = Annotated[
    list[str] | None, typer.Option("--metric", help=f"{', '.join(METRICS)}. May be repeated.")
]


def metric_models(overrides: Mapping[str, Any]) -> MetricModels:
    return MetricModels.parse(overrides[METRICS_KEY], METRICS_KEY)


def chosen_metrics(names: Sequence[str], models: MetricModels) -> dict[str, Any]:
    """Each metric's model, by name."""
    for name in names:
        if name.lower() not in METRICS:
            raise unknown_name("metric", name, METRICS)
    return {name.lower(): models.plain().get(name.lower()) for name in names}


def parse_overrides(assignments: Sequence[str], attacks: Sequence[str]) -> dict[str, Any]:
    """`cwba.glyphs.width=64` becomes {"cwba": {"glyphs": {"width": 64}}}."""
    overrides: dict[str, Any] = {name: {} for name in attacks}
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        *parents, key = path.strip().split(".")
        if not (equals and parents):
            raise InputError(
                f"--set takes NAME.KEY=VALUE, such as cwba.steps=60, not {assignment!r}."
            )
        if parents[0] not in overrides:
            raise InputError(f"--set names {parents[0]!r}, and this run has {listing(attacks)}.")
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
