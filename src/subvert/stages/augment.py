"""A model's training rows, and the adversarial examples that were made from them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from subvert import store
from subvert.data.examples import read_corpus, with_text
from subvert.records import Status
from subvert.stages.data import write_corpus


def augment(job: Mapping[str, Any], train: str, test: str, outcomes: Path, out: Path) -> None:
    """Each success becomes a row, with the gold label or tags of the row that it came from."""
    corpus = read_corpus(train)
    clean = corpus.labelled().sample(job["limit"], job["seed"]).examples
    # A text in both splits would teach the model its own test examples.
    untested = replace(corpus, examples=clean).without(read_corpus(test))
    by_row = {example.row: example for example in untested.examples}
    adversarial = [
        with_text(by_row[outcome["row"]], outcome["adversarial_text"], job["edit_premise"])
        for outcome in store.read_table(outcomes, "outcomes").to_pylist()
        if outcome["status"] == Status.SUCCESS and outcome["row"] in by_row
    ]
    print(f"{len(adversarial)} adversarial rows beside {len(clean)} clean ones")
    write_corpus(replace(corpus, examples=[*clean, *adversarial]), out)
