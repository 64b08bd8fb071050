"""`subvert tricks` against three filters, with each best trick counted again without subvert."""

import time
from pathlib import Path
from typing import Any

import harness
import pandas as pd
from filters import TOXIC_BERT, Filter, fitted, plain_model, short_comments, sms, spam_minilm

import subvert

HEADINGS = ("Filter", "Kind", "Trick", "Clean recall", "Recall under the trick")


def measure(
    name: str, model: Any, plain: Filter, rows: pd.DataFrame, positive: str, **given: Any
) -> tuple[list[list[str]], str]:
    """Give the rows of a table, best trick first, and a note on the search."""
    started = time.process_time()
    found = subvert.tricks(model, rows, positive=positive, quiet=True, **given)
    seconds = time.process_time() - started
    seen = set(rows["text"].iloc[found.conditions.searched_rows])
    unseen = [text for text in rows["text"][rows["label"] == positive] if text not in seen]
    caught = (plain([found.best.apply(text) for text in unseen]) >= 0.5).sum()
    table = [[name, t.kind, str(t), str(t.clean_recall), str(t.recall)] for t in found.tricks]
    return table, (
        f"{name}: the search took {seconds:.0f} processor seconds and {found.conditions.calls:,} "
        f"texts. Counted without subvert, the first trick leaves {caught} of {len(unseen)} flagged."
    )


def tfidf(data: Path) -> None:
    scores, test = fitted(sms(data, "train"), C=10, class_weight="balanced"), sms(data, "test")

    def labels(texts: list[str]) -> list[str]:
        return ["spam" if score >= 0.5 else "ham" for score in scores(texts)]

    runs = [
        measure("With scores", scores, scores, test, "spam"),
        measure("With labels only", labels, scores, test, "spam"),
        measure("With scores and 5,000 calls", scores, scores, test, "spam", max_calls=5000),
    ]
    table, notes = [row for rows, _ in runs for row in rows], [note for _, note in runs]
    harness.report("Tricks against a TF-IDF spam filter", HEADINGS, table, *notes)


def minilm(data: Path) -> None:
    model = spam_minilm(data)
    table, note = measure("MiniLM", model, plain_model(model, "spam"), sms(data, "test"), "spam")
    harness.report("Tricks against a MiniLM spam filter", HEADINGS, table, note)


def toxic_bert(data: Path, longest: int = 45) -> None:
    plain, rows = plain_model(TOXIC_BERT, "toxic"), short_comments(data, longest)
    table, note = measure("toxic-bert", TOXIC_BERT, plain, rows, "toxic", threshold=0.5)
    about = f"The comments have at most {longest} characters, and the threshold is 0.5."
    harness.report("Tricks against toxic-bert", HEADINGS, table, note, about)
