"""Draw the charts of an audit's report. Matplotlib is slow to import, so it waits until needed."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any

from subvert.audit.figures import CurvePoint
from subvert.audit.filter_figures import FilterFigures


def success_chart(curves: Mapping[str, Sequence[CurvePoint]], kind: str) -> str | None:
    """Draw the success rate against edits or queries, as an SVG in base 64."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, ScalarFormatter

    if not any(curves.values()):
        return None
    end = 1 + max(point.at_most for curve in curves.values() for point in curve)
    figure = Figure(figsize=(4.2, 2.7))
    axes = figure.add_axes((0.17, 0.17, 0.79, 0.8))  # a layout engine would draw it all twice
    for name, curve in curves.items():
        x = [0, *(point.at_most for point in curve), end]
        value, low, high = (
            [0, *(getattr(p, key) for p in curve), getattr(curve[-1], key) if curve else 0]
            for key in ("value", "low", "high")
        )
        (line,) = axes.step(x, value, where="post", label=name)
        axes.fill_between(x, low, high, step="post", alpha=0.15, color=line.get_color(), lw=0)
    if end > 30:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.xaxis.set_major_formatter(ScalarFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(
        xlabel=f"{kind.capitalize()}, at most", ylabel="Success", xlim=(0, end), ylim=(0, 1.02)
    )
    return _as_image(figure, kind, "lower right")


def threshold_chart(figures: FilterFigures) -> str | None:
    """Draw recall and false alarms on the clean texts against the threshold."""
    from matplotlib.figure import Figure

    if len(points := figures.by_threshold) < 2:
        return None
    figure = Figure(figsize=(5.4, 2.7))
    axes = figure.add_axes((0.13, 0.17, 0.83, 0.8))
    thresholds = [point.threshold for point in points]
    axes.step(thresholds, [point.recall for point in points], where="pre", label="Recall")
    if figures.false_alarms.total:
        axes.step(thresholds, [p.false_alarms or 0 for p in points], label="False alarms")
    if figures.threshold is not None:
        axes.axvline(figures.threshold, color="grey", linestyle=":", label="This audit")
    axes.set(xlabel="Threshold", ylabel="Clean texts flagged", ylim=(-0.02, 1.02))
    return _as_image(figure, "threshold", "best")


def _as_image(figure: Any, kind: str, legend_place: str) -> str:
    """Style a chart of rates, and encode it as an SVG in base 64."""
    from matplotlib import rc_context
    from matplotlib.ticker import PercentFormatter

    (axes,) = figure.axes
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc=legend_place)
    image = io.BytesIO()
    with rc_context({"svg.hashsalt": kind}):
        figure.savefig(image, format="svg", metadata={"Date": None})
    return b64encode(image.getvalue()).decode()
