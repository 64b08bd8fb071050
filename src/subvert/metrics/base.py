"""What a metric is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args

import pyarrow as pa

from subvert.errors import listing
from subvert.settings.base import Settings, option
from subvert.settings.run import Hardware

Successes = Sequence[Mapping[str, Any]]  # rows of outcomes.parquet
Values = Sequence[float | None]
# "success" is the share of 1s among the targets that were first right.
# "share" is the share of 1s among the values.
Summary = Literal["mean", "median", "success", "share"]
Best = Literal["highest", "lowest"] | None  # for the attacker; a table sets that figure in bold


class MetricSettings(Settings):
    """A metric's settings. Any `model` may be given as a plain name, and heads its columns."""


class TextSettings(MetricSettings):
    lower_case: bool = option(False, "Measure both texts in lower case, as T-PGD's authors do.")


@dataclass(frozen=True)
class MetricColumn:
    """One figure in tables and reports, made from a metric's values."""

    heading: str
    style: str = ".2f"  # as for `format`
    summary: Summary = "mean"
    named: Callable[[str], str] | None = None  # the heading, given the name of the metric's model
    best: Best = None
    field: str = "value"  # the column of the metric's table that it sums up

    def __post_init__(self) -> None:
        if self.summary not in get_args(Summary):
            raise ValueError(
                f"The column {self.heading!r} has the summary {self.summary!r}. "
                f"Choose from {listing(get_args(Summary))}."
            )
        try:
            format(0.5, self.style)
        except (TypeError, ValueError):
            raise ValueError(
                f"The column {self.heading!r} has the style {self.style!r}. "
                "Give a format for a float, such as '.2f' or '.1%'."
            ) from None


class Metric:
    """A measurement of successes. Planning imports it, so import torch only inside `measure`."""

    Settings: ClassVar[type[Any]] = MetricSettings
    columns: ClassVar[Mapping[str, MetricColumn]] = {}  # by the key that a table names
    is_light: ClassVar[bool] = False  # one thread and little memory will do
    labels: Sequence[str] = ()  # the victim's, set before `measure` is called

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Refuse a metric with bad columns at once, since every report reads them all."""
        super().__init_subclass__(**kwargs)
        if not isinstance(cls.columns, Mapping) or not all(
            isinstance(column, MetricColumn) for column in cls.columns.values()
        ):
            raise TypeError(f"{cls.__name__}.columns must be a dict of MetricColumn, by key.")

    def __init__(self, settings: Any, hardware: Hardware) -> None:
        self.settings, self.hardware = settings, hardware

    def measure(self, successes: Successes) -> Values | pa.Table:
        """Return a value for each success, or a table with the column `value` and any others."""
        raise NotImplementedError


def distinct_texts(successes: Successes) -> list[str]:
    texts = (row[column] for row in successes for column in ("text", "adversarial_text"))
    return list(dict.fromkeys(texts))


def changes(successes: Successes, of_texts: Callable[[list[str]], Values]) -> Values:
    """Subtract each text's value before the attack from its value after. Each is measured once."""
    texts = distinct_texts(successes)
    by_text = dict(zip(texts, of_texts(texts), strict=True))
    pairs = ((by_text[row["text"]], by_text[row["adversarial_text"]]) for row in successes)
    return [None if before is None or after is None else after - before for before, after in pairs]
