"""Pick the layer to decode from, by a short pilot run on a few texts (section 4.2)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow as pa

from subvert.attacks.tpgd.ascent import Ascent, Restart
from subvert.attacks.tpgd.decoding import EditableText
from subvert.errors import InputError
from subvert.models.helper_models.encoders import Encoder
from subvert.models.victims.classifier import Classifier
from subvert.records import Target
from subvert.scheduling.scheduler import Search
from subvert.storage import store
from subvert.tasks.catalogue import targets_of
from subvert.tasks.reading import read_corpus
from subvert.text import apply_edits

KIND = "pilot"
_LONGEST_BUNDLED_TEXT = 120


def bundled_targets(count: int) -> list[Target]:
    """Return fixed short texts, so that no outcome depends on the other rows of a user's file."""
    targets = targets_of(read_corpus("sample:dbpedia/train").sample(None, seed=0))
    return [target for target in targets if len(target.text) <= _LONGEST_BUNDLED_TEXT][:count]


def measure_layers(
    proxy: Classifier, ascent: Ascent, encoder: Encoder, targets: Sequence[Target]
) -> dict[int, float]:
    """Measure the mean similarity of the texts decoded from each layer in the upper half."""
    depth = proxy.network.config.num_hidden_layers
    scheduler = proxy.runtime.scheduler()
    layouts = [
        ascent.decoder.layout(t.text, proxy.encode(proxy.goal(t), [t.text])[0]) for t in targets
    ]
    layouts = [layout for layout in layouts if layout.editable]
    if not layouts:
        raise InputError("The pilot run has no text that T-PGD can edit. Set tpgd.layer.")
    # The proxy's own predictions serve as labels, so any text will do.
    labels = scheduler.map(proxy.predict, [layout.encoding.tokens for layout in layouts])

    def trial(layer: int, index: int, layout: EditableText) -> Search[tuple[int, float]]:
        restart: Restart | None = ascent.start(
            layout, labels[index][0], layer, np.random.default_rng(index)
        )
        texts = []
        while restart is not None:
            ((restart, decoded),) = yield from ascent.advance([restart])
            texts += [apply_edits(layout.text, edits) for edits in decoded]
        distinct = list(dict.fromkeys([layout.text, *texts]))
        vectors = dict(zip(distinct, (yield from encoder.vectors(distinct)), strict=True))
        return layer, fmean([float(vectors[layout.text] @ vectors[t]) for t in texts] or [1.0])

    layers = range((depth + 1) // 2, depth + 1)
    trials = (trial(layer, *pair) for layer in layers for pair in enumerate(layouts))
    results = list(scheduler.run(trials))
    return {layer: fmean(value for at, value in results if at == layer) for layer in layers}


def choose_layer(similarities: Mapping[int, float], threshold: float) -> int:
    """Pick the layer that changes texts most while their similarity still meets the threshold.

    If no layer meets it, pick the one that changes texts least.
    """
    passing = [layer for layer, similarity in similarities.items() if similarity >= threshold]
    if passing:
        return min(passing, key=lambda layer: similarities[layer])
    return max(similarities, key=lambda layer: similarities[layer])


def write_pilot(path: Path, similarities: Mapping[int, float]) -> None:
    table = pa.table({"layer": list(similarities), "similarity": list(similarities.values())})
    store.write_table(path, table, KIND)


def read_pilot(path: Path) -> dict[int, float]:
    return {row["layer"]: row["similarity"] for row in store.read_table(path, KIND).to_pylist()}
