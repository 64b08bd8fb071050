"""Metrics that need no model."""

from subvert.metrics.base import Metric, MetricColumn, Successes, Values
from subvert.storage.store import edits_of
from subvert.text import count_changed_words, edit_distance


class EditDistance(Metric):
    columns, is_light = {"edit_distance": MetricColumn("Edits", best="lowest")}, True

    def measure(self, successes: Successes) -> Values:
        return [edit_distance(row["text"], row["adversarial_text"]) for row in successes]


class WordsChanged(Metric):
    """The share of the original's words that were touched."""

    columns, is_light = {"words_changed": MetricColumn("Words changed", ".1%", best="lowest")}, True

    def measure(self, successes: Successes) -> Values:
        counts = (count_changed_words(row["text"], edits_of(row)) for row in successes)
        return [changed / words if words else None for changed, words in counts]
