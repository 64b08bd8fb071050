"""Build one declared figure: its data as Parquet, and its picture as PNG and PDF."""

import textwrap
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter, StrMethodFormatter

from subvert.reporting.sheet import NOT_RUN, save
from subvert.storage import disk
from subvert.workflow.tables.budget import BUDGETS, budget_table
from subvert.workflow.tables.columns import table_columns
from subvert.workflow.tables.grid import TableJob, computed_columns, row_names
from subvert.workflow.tables.runs import run_table

# Titles are the user's text, so a dollar sign starts no formula.
_STYLE: Any = {
    **{"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False},
    **{"font.size": 9, "axes.grid": True, "grid.alpha": 0.25, "axes.axisbelow": True},
    "pdf.fonttype": 42,
}
_PANEL = (3.9, 3.0)  # inches
_WHO = ("attack", "settings", "proxy")


def build_figure(spec: TableJob, parquet: Path, png: Path, pdf: Path) -> None:
    spec = {**spec, "runs": [run for run in spec["runs"] if run["filled"]]}
    built = budget_table(spec) if spec["kind"] == "budget" else run_table(spec)
    if swept := spec.get("swept"):
        pairs = zip(built.records, spec["runs"], strict=True)
        built = replace(built, records=[r | {swept: run["settings"][swept]} for r, run in pairs])
    save(parquet, built.records, built.sheet, metric_models=built.metric_models, figure=True)
    computed = computed_columns(spec).values()
    headings = {key: heading for key, heading in built.headings.items() if key in computed}
    with mpl.rc_context(_STYLE):
        figure = Figure(layout="constrained", figsize=(2 * _PANEL[0], 1.5))
        if built.records and (spec["kind"] == "budget" or headings):
            titles = {run["attack"]: run.get("title") or run["attack"] for run in spec["runs"]}
            data = pd.DataFrame(built.records).replace({"attack": titles})
            _DRAWERS[spec["kind"]](figure, data, headings, spec)
        else:
            figure.text(0.5, 0.5, NOT_RUN, ha="center")
        figure.suptitle(spec["title"], fontweight="bold")
        width = int(15 * figure.get_figwidth())
        figure.supxlabel(textwrap.fill(spec["label"], width), fontsize=7.5, color="0.35")
        for path in (png, pdf):
            undated = {"CreationDate": None} if path is pdf else {}  # so that a rebuild is the same
            with disk.atomic_path(path) as partial:
                figure.savefig(partial, format=path.suffix[1:], dpi=150, metadata=undated)


def _panels(figure: Figure, rows: int, columns: int) -> Any:
    figure.set_size_inches(max(6.0, _PANEL[0] * columns), _PANEL[1] * rows + 0.6)
    return figure.subplots(rows, columns, squeeze=False)


def _names(rows: pd.DataFrame, *keys: str) -> pd.Series:
    shown = rows[[key for key in keys if key in rows]]
    return shown.apply(lambda names: ", ".join(names.dropna().astype(str)), axis=1)


def _with_bounds(rows: pd.DataFrame, key: str) -> tuple[Any, Any]:
    """Return the values (points,), and their distances to each end of the interval (2, points)."""
    value, low, high = rows.reindex(columns=[key, f"{key}_low", f"{key}_high"]).to_numpy(float).T
    return value, np.nan_to_num([value - low, high - value]).clip(0)


def _sweep(figure: Figure, data: pd.DataFrame, headings: Mapping[str, str], spec: TableJob) -> None:
    """Draw a sweep. Its values are spaced evenly, since they span zero and orders of magnitude."""
    swept = spec["swept"]
    values = list(dict.fromkeys(data[swept]))
    fixed = [
        {
            **run,
            "attack": run.get("title") or run["attack"],
            "settings": {**run["settings"], swept: 0},
        }
        for run in spec["runs"]
    ]
    named = pd.DataFrame(row_names(fixed) if len(fixed) > 1 else [{"victim": fixed[0]["victim"]}])
    series = data.groupby(_names(named, "data", "victim", *_WHO), sort=False)
    panels = _panels(figure, 1, len(headings))[0]
    for axes, (key, heading) in zip(panels, headings.items(), strict=True):
        for number, (name, rows) in enumerate(series):
            places = [values.index(value) + 0.04 * number for value in rows[swept]]
            axes.errorbar(places, *_with_bounds(rows, key), marker="o", capsize=3, label=name)
        axes.set_xticks(range(len(values)), [f"{value:g}" for value in values])
        axes.set(xlabel=swept, ylabel=heading, xlim=(-0.3, len(values) - 0.7))
        if table_columns()[key].percent:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].legend(frameon=False)


def _bars(figure: Figure, data: pd.DataFrame, headings: Mapping[str, str], spec: TableJob) -> None:
    victims = data.groupby(_names(data, "data", "victim"), sort=False)
    height = 0.8 / len(headings)
    for axes, (victim, rows) in zip(_panels(figure, 1, len(victims))[0], victims, strict=True):
        places = np.arange(len(rows))
        for number, (key, heading) in enumerate(headings.items()):
            value, bounds = _with_bounds(rows, key)
            axes.barh(
                places + number * height, value, height, xerr=bounds, ecolor="0.3", label=heading
            )
        axes.set_yticks(places + 0.4 - height / 2, _names(rows, *_WHO))
        axes.set(title=victim, ylim=(len(rows) - 0.2, -0.5))
        if all(table_columns()[key].percent for key in headings):
            axes.set_xlim(0, 1)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.axes[0].legend(frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.1))


def _budget(
    figure: Figure, data: pd.DataFrame, headings: Mapping[str, str], spec: TableJob
) -> None:
    data = data.assign(who=_names(data, *_WHO), success=data["success"].astype(float))
    colours = {who: f"C{number}" for number, who in enumerate(dict.fromkeys(data["who"]))}
    victims = data.groupby(_names(data, "data", "victim"), sort=False)
    lines = {}
    panels = _panels(figure, len(victims), len(BUDGETS))
    for row, (victim, points) in zip(panels, victims, strict=True):
        for axes, (kind, heading) in zip(row, BUDGETS.items(), strict=True):
            shown = points[points["budget_of"] == kind]
            end = 1.5 * shown["budget"].max()
            for who, curve in shown.groupby("who", sort=False):
                x, y = [*curve["budget"], end], [*curve["success"], curve["success"].iloc[-1]]
                (lines[who],) = axes.step(x, y, where="post", color=colours[who])
            axes.set(title=victim, xlabel=heading, ylabel="Success", xscale="log", ylim=(0, 1.02))
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if end < 500 else (1,)))
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
            axes.tick_params(axis="x", which="minor", labelbottom=False)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(lines.values(), map(str, lines), frameon=False, loc="outside right center")


_DRAWERS = {"sweep": _sweep, "bars": _bars, "budget": _budget}
