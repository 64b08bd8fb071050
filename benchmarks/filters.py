"""Three filters' audits against a count by hand, two gates, and hardening on disguises."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness
import numpy as np
import pandas as pd
import transformers
import typer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import subvert
from subvert.noisy_text.drawing import WHOLE_DISGUISES
from subvert.noisy_text.tricks import read_tricks

TOXIC_BERT = "unitary/toxic-bert"
TRICKS = harness.OUT / "tricks"  # where tricks.py leaves what it finds
USUAL: dict[str, Any] = {"positive": "spam", "quiet": True}
SMALL_ATTACK: dict[str, Any] = {"max_edits": 1, "verify": "none", "check_meaning": False}

Filter = Callable[[list[str]], Any]  # gives each text's probability of being flagged

app = typer.Typer(help="DATA is a folder with sms and toxicity. Seconds are the processor's.")


def sms(data: Path, split: str) -> pd.DataFrame:
    return pd.read_parquet(data / f"sms/{split}.parquet")


def short_comments(data: Path, longest: int) -> pd.DataFrame:
    """Take the short rows of both splits, since toxic-bert was trained on neither."""
    files = (data / f"toxicity/{split}.parquet" for split in ("test", "train"))
    rows = pd.concat(map(pd.read_parquet, files))
    return rows[rows["text"].str.len() <= longest].reset_index(drop=True)


def fitted(rows: pd.DataFrame, **settings: Any) -> Filter:
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(**settings))
    model.fit(rows["text"], rows["label"])
    return lambda texts: model.predict_proba(texts)[:, 1]


def plain_model(name: object, label: str) -> Filter:
    """Score texts with transformers alone."""
    pipeline = transformers.pipeline("text-classification", str(name), top_k=None)
    return lambda texts: np.array(
        [next(a["score"] for a in answers if a["label"] == label) for answers in pipeline(texts)]
    )


def audit(
    name: str, model: Any, plain: Filter, rows: pd.DataFrame, positive: str, **given: Any
) -> None:
    out = harness.OUT / "filter"
    shutil.rmtree(out, ignore_errors=True)
    started = time.process_time()
    options = {"positive": positive, "threshold": 0.5, "quiet": True, **given}
    found = subvert.attack(model, rows, out=out, **options).figures.filter
    seconds = time.process_time() - started
    assert found is not None
    flagged, is_positive = plain(list(rows["text"])) >= 0.5, rows["label"] == positive
    counts = [f"{flagged[kind].sum()}/{kind.sum()}" for kind in (is_positive, ~is_positive)]
    table = [
        ["By hand", *counts],
        ["Clean", str(found.recall), str(found.false_alarms)],
        ["Attack, or slip", str(found.recall_under_attack), str(found.false_alarms_after_a_slip)],
        *([each.kind, str(each.recall), str(each.false_alarms)] for each in found.disguises),
    ]
    notes = [f"{len(rows):,} texts took {seconds:.0f} processor seconds, at the threshold 0.5."]
    notes += ["The attack made one edit, and no survivor was verified."] if given else []
    harness.report(f"The audit of {name}", ["Texts", "Recall", "False alarms"], table, *notes)


@app.command()
def tfidf(data: Path, rows: int = 1000) -> None:
    predict = fitted(sms(data, "train"), C=10, class_weight="balanced")
    audit("a TF-IDF spam filter", predict, predict, sms(data, "test")[:rows], "spam")


@app.command()
def minilm(data: Path, model: Path, rows: int = 200) -> None:
    """MODEL is all-MiniLM-L6-v2 after `subvert train --limit 1500 --epochs 1` on sms/train."""
    test, plain = sms(data, "test")[:rows], plain_model(model, "spam")
    audit("a MiniLM spam filter", model, plain, test, "spam", **SMALL_ATTACK)


@app.command()
def toxic_bert(data: Path, rows: int = 40, longest: int = 45) -> None:
    test, plain = short_comments(data, longest)[:rows], plain_model(TOXIC_BERT, "toxic")
    audit("toxic-bert", TOXIC_BERT, plain, test, "toxic", **SMALL_ATTACK)


@app.command()
def gates(data: Path, rows: int = 1000) -> None:
    """The baseline has seen 400 rows. The better model has seen all, and its scores are lower."""
    train, test = sms(data, "train"), sms(data, "test")[:rows]
    baseline, better = fitted(train[:400], C=10, class_weight="balanced"), fitted(train)
    runs: dict[str, tuple[Filter, dict[str, float]]] = {
        "Scores raised": (lambda texts: baseline(texts) ** 0.5, {"threshold": 0.5}),
        "Better, at equal false alarms": (better, {"false_alarm_rate": 0.01}),
    }
    table, notes = [], []
    for name, (candidate, rule) in runs.items():
        started = time.process_time()
        options = {"preset": "realistic", **rule, **USUAL}
        verdict = subvert.gate(candidate, test, baseline=baseline, **options)
        table += [[name, *check.row()[:4]] for check in verdict.checks]
        notes.append(f"{name}: {verdict.decision}, in {time.process_time() - started:.0f} seconds.")
    spam = list(test["text"][test["label"] == "spam"])
    for name, predict in {"baseline": baseline, "better model": better}.items():
        notes.append(f"At 0.5, the {name} catches {(predict(spam) >= 0.5).sum()} of {len(spam)}.")
    headings = ("Candidate", "Check", "Result", "Its figure", "Against")
    harness.report("Two gates on TF-IDF spam filters", headings, table, *notes)


@app.command()
def harden(data: Path, model: Path, rows: int = 700) -> None:
    """Harden the MiniLM on the disguises, and on the tricks that tricks.py has found for it."""
    test, out, tricks = sms(data, "test"), harness.OUT / "hardened", read_tricks(TRICKS / "minilm")
    shutil.rmtree(out, ignore_errors=True)
    started = time.process_time()
    # Given as functions, the tricks start no search here. One follows at the chosen threshold.
    kinds = [*WHOLE_DISGUISES, *(trick.apply for trick in tricks)]
    judging = {"limit": 60, "verify": "none", "noise": False, **USUAL}
    train = sms(data, "train").sample(rows + judging["limit"], random_state=0)
    subvert.harden(model, train, out=out, kind=kinds, training={"epochs": 1}, **judging)
    seconds = time.process_time() - started
    table, kinds = [], [*WHOLE_DISGUISES, tricks[0]]
    for name, own in {"Before": model, "After": out}.items():
        noise = subvert.noise(own, test, kind=kinds, draws=1, false_alarm_rate=0.01, **USUAL)
        found = noise.summary["filter"]
        table += [
            [name, each.get("kind", "none"), *(_shown(each[k]) for k in ("recall", "false_alarms"))]
            for each in (found, *found["by_kind"])
        ]
    fresh = subvert.tricks(out, test, threshold=found["threshold"], **USUAL).tricks
    notes = [
        f"One epoch on {rows:,} rows took {seconds:.0f} processor seconds. Each model's threshold "
        "gives 1% false alarms on other clean harmless rows.",
        f"At that threshold, on rows whose clean recall is {fresh[0].clean_recall}, a fresh search "
        f"leaves the hardened model: {'; '.join(f'{t.kind} {t.recall}' for t in fresh)}.",
    ]
    headings = ("Model", "Disguise", "Recall", "False alarms")
    harness.report("MiniLM hardened on disguises", headings, table, *notes)


def _shown(rate: dict[str, Any]) -> str:
    return f"{rate['value']:.1%} ({rate['count']}/{rate['total']})"


if __name__ == "__main__":
    app()
