"""Metrics that a model computes, batched and once for each distinct text."""

from subvert.batching import Search
from subvert.metrics.surface import Successes
from subvert.models.language_model import LanguageModel
from subvert.models.runtime import Runtime
from subvert.models.similarity import SentenceEncoder


def similarities(successes: Successes, model: str, runtime: Runtime) -> list[float | None]:
    texts = _distinct_texts(successes)
    (found,) = runtime.scheduler().run([SentenceEncoder(model, runtime).vectors(texts)])
    vectors = dict(zip(texts, found, strict=True))
    return [float(vectors[row["text"]] @ vectors[row["adversarial_text"]]) for row in successes]


def perplexity_changes(successes: Successes, model: str, runtime: Runtime) -> list[float | None]:
    """Perplexity after the attack, less perplexity before."""
    language_model = LanguageModel(model, runtime)

    def measure(text: str) -> Search[tuple[str, float | None]]:
        return text, (yield from language_model.perplexity(text))

    found = dict(runtime.scheduler().run(map(measure, _distinct_texts(successes))))
    pairs = ((found[row["text"]], found[row["adversarial_text"]]) for row in successes)
    return [None if before is None or after is None else after - before for before, after in pairs]


def _distinct_texts(successes: Successes) -> list[str]:
    texts = (row[column] for row in successes for column in ("text", "adversarial_text"))
    return list(dict.fromkeys(texts))
