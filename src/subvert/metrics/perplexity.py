"""Perplexity after the attack, minus perplexity before."""

from subvert.metrics.base import (
    Metric,
    MetricColumn,
    Successes,
    TextSettings,
    Values,
    changes,
)
from subvert.models.helper_models.names import LanguageModelName
from subvert.settings.base import option


class Perplexity(Metric):
    class Settings(TextSettings):
        model: LanguageModelName = option("openai-community/gpt2", "A causal language model.")
        start_token: bool = option(
            True,
            "Add a start token, so that the first token is scored too. T-PGD's code adds none.",
        )

    columns = {
        f"{average}_perplexity_change": MetricColumn(
            f"ΔPPL, {average}", ".1f", average, f"{{}} ΔPPL, {average}".format, "lowest"
        )
        for average in ("mean", "median")
    }

    def measure(self, successes: Successes) -> Values:
        from subvert.models.hardware.runtime import Runtime
        from subvert.models.helper_models.language_model import LanguageModel

        runtime = Runtime.choose(self.hardware)
        model = LanguageModel(self.settings.model, runtime, self.settings.start_token)
        scheduler = runtime.scheduler()
        return changes(successes, lambda texts: scheduler.in_order(map(model.perplexity, texts)))
