"""The cosine between each text and its adversarial version, by any encoder."""

from subvert.batching import Scheduler
from subvert.metrics.surface import Successes, distinct_texts
from subvert.models.encoders import Encoder


def cosines(successes: Successes, encoder: Encoder, scheduler: Scheduler) -> list[float | None]:
    texts = distinct_texts(successes)
    (found,) = scheduler.run([encoder.vectors(texts)])
    vectors = dict(zip(texts, found, strict=True))
    return [float(vectors[row["text"]] @ vectors[row["adversarial_text"]]) for row in successes]
