"""Metrics that a torch model computes, batched and once for each distinct text."""

from subvert.batching import Search
from subvert.metrics.meaning import MeaningCheck, Verdict
from subvert.metrics.similarity import cosines
from subvert.metrics.surface import Successes, changes, distinct_texts
from subvert.models.encoders import load_encoder
from subvert.models.language_model import LanguageModel
from subvert.models.runtime import Runtime
from subvert.settings.metrics import MeaningSettings


def similarities(successes: Successes, model: str, runtime: Runtime) -> list[float | None]:
    return cosines(successes, load_encoder(model, runtime), runtime.scheduler())


def perplexity_changes(successes: Successes, model: str, runtime: Runtime) -> list[float | None]:
    """Perplexity after the attack, less perplexity before."""
    language_model = LanguageModel(model, runtime)

    def measure(text: str) -> Search[tuple[str, float | None]]:
        return text, (yield from language_model.perplexity(text))

    return changes(
        successes, dict(runtime.scheduler().run(map(measure, distinct_texts(successes))))
    )


def meaning_verdicts(
    successes: Successes, settings: MeaningSettings, runtime: Runtime
) -> list[Verdict]:
    check = MeaningCheck(settings, runtime)

    def judge(pair: tuple[str, str]) -> Search[tuple[tuple[str, str], Verdict]]:
        (verdict,) = yield from check.verdicts(pair[0], [pair[1]])
        return pair, verdict

    pairs = [(row["text"], row["adversarial_text"]) for row in successes]
    found = dict(runtime.scheduler().run(map(judge, dict.fromkeys(pairs))))
    return [found[pair] for pair in pairs]
