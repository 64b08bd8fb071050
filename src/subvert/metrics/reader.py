"""Whether an independent model, and not a person, still reads the true label in each text."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import pyarrow as pa

from subvert.metrics.base import Metric, MetricColumn, MetricSettings, Successes
from subvert.models.helper_models.names import LanguageModelName
from subvert.settings.base import option
from subvert.tasks.tagging.span_goals import entity_in, is_entity
from subvert.tasks.tagging.tags import entity_types

_MAX_LISTED = 20  # more options would crowd the text out of the question
_LONGEST_TEXT = 1500  # characters, so that the question after the text is never cut off


class ModelReader(Metric):
    class Settings(MetricSettings):
        model: LanguageModelName = option(
            "google/flan-t5-base", "The language model that reads the texts."
        )

    columns = {
        f"model_{key}_accuracy": MetricColumn(
            f"A model's accuracy on {texts}",
            ".1%",
            "share",
            named=f"Model {{}} on {texts}".format,
            field=field,
        )
        for key, texts, field in (
            ("original", "originals", "original"),
            ("reader", "attacked texts", "value"),
        )
    }

    def measure(self, successes: Successes) -> pa.Table:
        from subvert.models.hardware.runtime import Runtime
        from subvert.models.helper_models.label_reader import LabelReader

        choose = cache(LabelReader(self.settings.model, Runtime.choose(self.hardware)).choose)

        def is_right(row: Mapping[str, Any], text: str) -> float | None:
            labels = entity_types(self.labels) if is_entity(row) else self.labels
            if row["label"] not in labels:  # a set of labels
                return None
            answers = tuple(re.sub(r"[_.]", " ", label) for label in labels)
            return float(labels[choose(question(row, text, answers), answers)] == row["label"])

        fields = {"value": "adversarial_text", "original": "text"}
        columns = {
            key: [is_right(row, row[text]) for row in successes] for key, text in fields.items()
        }
        return pa.table({key: pa.array(values, pa.float64()) for key, values in columns.items()})


def question(row: Mapping[str, Any], text: str, answers: Sequence[str]) -> str:
    asked = "Which label fits this text?"
    if is_entity(row):
        asked = f'In this sentence, what kind of thing is "{entity_in(row, text)}"?'
    context = f"{row['context'][:_LONGEST_TEXT]}\n" if row["context"] else ""
    listed = "".join(f"\n- {answer}" for answer in answers)
    options = f"\nOPTIONS:{listed}" if len(answers) <= _MAX_LISTED else ""
    return f"{context}{text[:_LONGEST_TEXT]}\n\n{asked}{options}"
