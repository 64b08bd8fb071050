"""`subvert tricks` against two spam filters, with each best trick counted again by hand."""

import time
from collections.abc import Callable
from pathlib import Path

import harness
import pandas as pd
import transformers
import typer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import subvert

HEADINGS = (
    "Filter",
    "Kind",
    "Trick",
    "Clean recall",
    "Under the trick",
    "By hand",
    "Calls",
    "Seconds",
)


def measure(
    name: str, model: object, plain: Callable[[list[str]], list[str]], file: Path, **given: object
) -> list[list[str]]:
    started = time.process_time()
    found = subvert.tricks(model, file, positive="spam", quiet=True, **given)
    seconds = time.process_time() - started
    rows = pd.read_parquet(file)
    seen = set(rows["text"].iloc[found.conditions.searched_rows])
    unseen = [text for text in rows["text"][rows["label"] == "spam"] if text not in seen]
    caught = list(plain([found.best.apply(text) for text in unseen])).count("spam")
    about = [f"{caught}/{len(unseen)}", f"{found.conditions.calls:,}", f"{seconds:.0f}"]
    return [
        [name, t.kind, str(t), str(t.clean_recall), str(t.recall)]
        + (about if t is found.best else ["", "", ""])
        for t in found.tricks
    ]


def main(data: Path, minilm: Path | None = None, split: str = "test", tfidf: bool = True) -> None:
    """DATA is a folder with sms/train.parquet and sms/test.parquet. Seconds are the processor's.

    `minilm` is all-MiniLM-L6-v2 after `subvert train --limit 1500 --epochs 1` on the first.
    """
    train, file, rows = (
        pd.read_parquet(data / "sms/train.parquet"),
        data / f"sms/{split}.parquet",
        [],
    )
    if tfidf:
        linear = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, class_weight="balanced"))
        linear.fit(train["text"], train["label"])
        labels = list(linear.classes_)
        rows += measure("TF-IDF, scores", linear.predict_proba, linear.predict, file, labels=labels)
        rows += measure("TF-IDF, labels", linear.predict, linear.predict, file)
        rows += measure(
            "TF-IDF, capped",
            linear.predict_proba,
            linear.predict,
            file,
            labels=labels,
            max_calls=5000,
        )
    if minilm:
        pipeline = transformers.pipeline("text-classification", str(minilm))
        rows += measure("MiniLM", minilm, lambda texts: [a["label"] for a in pipeline(texts)], file)
    harness.report("Tricks of at most six words, on SMS spam", HEADINGS, rows)


if __name__ == "__main__":
    typer.run(main)
