"""The cosine between each text and its adversarial version."""

from subvert.metrics.base import (
    Metric,
    MetricColumn,
    Successes,
    TextSettings,
    Values,
    distinct_texts,
)
from subvert.models.helper_models.encoders import Encoder, load_encoder
from subvert.models.helper_models.names import MINILM, USE, EncoderName
from subvert.models.helper_models.universal_encoder import UniversalEncoder
from subvert.scheduling.scheduler import BatchLimits, Scheduler
from subvert.settings.base import option


class SentenceSimilarity(Metric):
    class Settings(TextSettings):
        model: EncoderName = option(MINILM, "The sentence encoder, by its name or its folder.")

    columns = {
        "similarity": MetricColumn(
            "Similarity", ".3f", named="{} similarity".format, best="highest"
        )
    }

    def measure(self, successes: Successes) -> Values:
        from subvert.models.hardware.runtime import Runtime

        runtime = Runtime.choose(self.hardware)
        return _cosines(successes, load_encoder(self.settings.model, runtime), runtime.scheduler())


def _use_heading(model: str) -> str:
    return "USE similarity" if model == "USE" else f"USE similarity ({model})"


class UseSimilarity(Metric):
    """Similarity by the Universal Sentence Encoder, whose environment may have no torch."""

    class Settings(TextSettings):
        model: EncoderName = option(USE, "The sentence encoder, by its name or its folder.")

    columns = {
        "use_similarity": MetricColumn("USE similarity", ".3f", named=_use_heading, best="highest")
    }

    def measure(self, successes: Successes) -> Values:
        return _cosines(successes, UniversalEncoder(self.settings.model), Scheduler(BatchLimits()))


def _cosines(successes: Successes, encoder: Encoder, scheduler: Scheduler) -> Values:
    texts = distinct_texts(successes)
    (encoded,) = scheduler.run([encoder.vectors(texts)])
    vectors = dict(zip(texts, encoded, strict=True))
    return [float(vectors[row["text"]] @ vectors[row["adversarial_text"]]) for row in successes]
