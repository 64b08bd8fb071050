"""Which metrics exist. docs/metrics.md explains them."""

from collections.abc import Mapping
from typing import Any

from subvert.metrics.base import Metric
from subvert.settings.registry import Registry

METRICS = Registry(
    "metric",
    Metric,
    {
        "edit_distance": "surface:EditDistance",
        "words_changed": "surface:WordsChanged",
        "similarity": "similarity:SentenceSimilarity",
        "use": "similarity:UseSimilarity",
        "languagetool": "languagetool:LanguageToolErrors",
        "harper": "harper:HarperErrors",
        "perplexity": "perplexity:Perplexity",
        "meaning": "meaning:MeaningKept",
        "reader": "reader:ModelReader",
    },
)


def metric_settings(name: str, given: Mapping[str, Any]) -> Any:
    """Parse one metric's settings from those of all. A plain name is short for `{model: name}`."""
    values = given.get(name, {})
    values = values if isinstance(values, Mapping) else {"model": values}
    return METRICS[name].Settings.parse(values, f"metrics.{name}")
