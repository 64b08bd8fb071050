"""A TF-IDF spam filter: its audit against a count by hand, and two gates."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness
import pandas as pd
import typer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import subvert

Filter = Callable[[list[str]], Any]
USUAL: dict[str, Any] = {"positive": "spam", "quiet": True}


def fitted(rows: pd.DataFrame, **settings: Any) -> Filter:
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(**settings))
    model.fit(rows["text"], rows["label"])
    return lambda texts: model.predict_proba(texts)[:, 1]


def audit(train: pd.DataFrame, test: pd.DataFrame) -> None:
    predict, out = fitted(train, C=10, class_weight="balanced"), harness.OUT / "filter"
    shutil.rmtree(out, ignore_errors=True)
    started = time.process_time()
    found = subvert.attack(predict, test, threshold=0.5, out=out, **USUAL).figures.filter
    seconds = time.process_time() - started
    assert found is not None
    flagged, is_spam = predict(list(test["text"])) >= 0.5, test["label"] == "spam"
    counts = [f"{flagged[rows].sum()}/{rows.sum()}" for rows in (is_spam, ~is_spam)]
    table = [
        ["By hand", *counts],
        ["Clean", str(found.recall), str(found.false_alarms)],
        ["Attack, or slip", str(found.recall_under_attack), str(found.false_alarms_after_a_slip)],
        *([each.kind, str(each.recall), str(each.false_alarms)] for each in found.disguises),
    ]
    note = f"{len(test):,} messages took {seconds:.0f} processor seconds."
    harness.report("A filter's audit", ["Texts", "Recall", "False alarms"], table, note)


def gates(train: pd.DataFrame, test: pd.DataFrame) -> None:
    """The baseline has seen 400 rows. The better model has seen all, and its scores are lower."""
    baseline, better = fitted(train[:400], C=10, class_weight="balanced"), fitted(train)
    runs: dict[str, tuple[Filter, dict[str, float]]] = {
        "Scores raised": (lambda texts: baseline(texts) ** 0.5, {"threshold": 0.5}),
        "Better, at equal false alarms": (better, {"false_alarm_rate": 0.01}),
    }
    for name, (candidate, rule) in runs.items():
        started = time.process_time()
        options = {"preset": "realistic", "from_label": "spam", **rule, **USUAL}
        verdict = subvert.gate(candidate, test, baseline=baseline, **options)
        print(f"{name}: {time.process_time() - started:.0f} processor seconds\n{verdict.markdown}")
    spam = list(test["text"][test["label"] == "spam"])
    for name, predict in {"baseline": baseline, "better model": better}.items():
        print(f"At 0.5, the {name} catches {(predict(spam) >= 0.5).sum()} of {len(spam)}.")


def main(data: Path, rows: int = 1000, only: str = "") -> None:
    """DATA is a folder with sms/train.parquet and sms/test.parquet. ONLY is audit or gates."""
    train, test = (pd.read_parquet(data / f"sms/{split}.parquet") for split in ("train", "test"))
    for part in (audit, gates):
        if only in ("", part.__name__):
            part(train, test[:rows])


if __name__ == "__main__":
    typer.run(main)
