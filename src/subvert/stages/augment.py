"""A model's training rows, and the adversarial examples that were made from them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from subvert import store
from subvert.data.examples import read_corpus
from subvert.records import Example, Status
from subvert.stages.data import write_corpus
from subvert.text import token_spans


def augment(job: Mapping[str, Any], train: str, test: str, outcomes: Path, out: Path) -> None:
    """Each success becomes a row, with the gold label or tags of the row that it came from."""
    corpus = read_corpus(train)
    clean = corpus.labelled().sample(job["limit"], job["seed"]).examples
    # Public splits overlap, and a text in both would teach the model its own test examples.
    tested = set(map(_wording, read_corpus(test).examples))
    by_row = {example.row: example for example in clean if _wording(example) not in tested}
    adversarial = [
        _attacked(by_row[outcome["row"]], outcome["adversarial_text"], job["edit_premise"])
        for outcome in store.read_table(outcomes, "outcomes").to_pylist()
        if outcome["status"] == Status.SUCCESS and outcome["row"] in by_row
    ]
    print(f"{len(adversarial)} adversarial rows beside {len(clean)} clean ones")
    write_corpus(replace(corpus, examples=[*clean, *adversarial]), out)


def _attacked(example: Example, text: str, edit_premise: bool) -> Example:
    if edit_premise:
        return replace(example, context=text)
    tokens = tuple(text[start:end] for start, end in token_spans(example.tokens, text))
    return replace(example, text=text, tokens=tokens)


def _wording(example: Example) -> str:
    return " ".join(f"{example.context or ''} {example.text}".casefold().split())
