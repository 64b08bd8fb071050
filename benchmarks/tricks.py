"""`subvert tricks` against three filters, with each best trick counted again by hand."""

import time
from pathlib import Path
from typing import Any

import harness
import pandas as pd
import typer
from filters import TOXIC_BERT, TRICKS, Filter, fitted, plain_model, short_comments, sms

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

app = typer.Typer(help="DATA is a folder with sms and toxicity. Seconds are the processor's.")


def measure(
    name: str, model: Any, plain: Filter, rows: pd.DataFrame, positive: str, **given: Any
) -> list[list[str]]:
    started = time.process_time()
    found = subvert.tricks(model, rows, positive=positive, quiet=True, **given)
    seconds = time.process_time() - started
    seen = set(rows["text"].iloc[found.conditions.searched_rows])
    unseen = [text for text in rows["text"][rows["label"] == positive] if text not in seen]
    caught = (plain([found.best.apply(text) for text in unseen]) >= 0.5).sum()
    about = [f"{caught}/{len(unseen)}", f"{found.conditions.calls:,}", f"{seconds:.0f}"]
    return [
        [name, t.kind, str(t), str(t.clean_recall), str(t.recall)]
        + (about if t is found.best else ["", "", ""])
        for t in found.tricks
    ]


@app.command()
def tfidf(data: Path) -> None:
    scores, test = fitted(sms(data, "train"), C=10, class_weight="balanced"), sms(data, "test")

    def labels(texts: list[str]) -> list[str]:
        return ["spam" if score >= 0.5 else "ham" for score in scores(texts)]

    table = [
        *measure("Scores", scores, scores, test, "spam"),
        *measure("Labels", labels, scores, test, "spam"),
        *measure("Scores, capped", scores, scores, test, "spam", max_calls=5000),
    ]
    harness.report("Tricks against a TF-IDF spam filter", HEADINGS, table)


@app.command()
def minilm(data: Path, model: Path) -> None:
    """MODEL is all-MiniLM-L6-v2 after `subvert train --limit 1500 --epochs 1` on sms/train."""
    plain, saved = plain_model(model, "spam"), {"out": TRICKS / "minilm", "overwrite": True}
    table = measure("MiniLM", model, plain, sms(data, "test"), "spam", **saved)
    harness.report("Tricks against a MiniLM spam filter", HEADINGS, table)


@app.command()
def toxic_bert(data: Path, longest: int = 45) -> None:
    plain, rows = plain_model(TOXIC_BERT, "toxic"), short_comments(data, longest)
    table = measure("toxic-bert", TOXIC_BERT, plain, rows, "toxic", threshold=0.5)
    note = f"The comments have at most {longest} characters, and the threshold is 0.5."
    harness.report("Tricks against toxic-bert", HEADINGS, table, note)


if __name__ == "__main__":
    app()
