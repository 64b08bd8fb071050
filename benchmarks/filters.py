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
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import subvert
from subvert.noisy_text.drawing import WHOLE_DISGUISES

TOXIC_BERT = "unitary/toxic-bert"
USUAL: dict[str, Any] = {"positive": "spam", "quiet": True}
SMALL_ATTACK: dict[str, Any] = {"max_edits": 1, "verify": "none", "check_meaning": False}

Filter = Callable[[list[str]], Any]  # gives each text's probability of being flagged


def sms(data: Path, split: str) -> pd.DataFrame:
    return pd.read_parquet(data / f"sms/{split}.parquet")


def spam_minilm(data: Path) -> Path:
    base = "sentence-transformers/all-MiniLM-L6-v2"
    return harness.trained("sms-minilm", base, data / "sms/train.parquet", 1500, "--epochs", 1)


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
    started = time.process_time()
    options = {"positive": positive, "threshold": 0.5, "quiet": True, **given}
    found = subvert.attack(model, rows, **options).figures.filter
    seconds = time.process_time() - started
    assert found is not None
    flagged, is_positive = plain(list(rows["text"])) >= 0.5, rows["label"] == positive
    counts = [f"{flagged[kind].sum()}/{kind.sum()}" for kind in (is_positive, ~is_positive)]
    table = [
        ["Clean, counted without subvert", *counts],
        ["Clean", str(found.recall), str(found.false_alarms)],
        [
            "Flagged texts attacked, others after a slip",
            str(found.recall_under_attack),
            str(found.false_alarms_after_a_slip),
        ],
        *(
            [f"Disguised: {each.kind}", str(each.recall), str(each.false_alarms)]
            for each in found.disguises
        ),
    ]
    notes = [f"{len(rows):,} texts took {seconds:.0f} processor seconds, at the threshold 0.5."]
    if given:
        notes.append("The attack made one edit and was not verified, so it may leave too many.")
    harness.report(f"The audit of {name}", ["Texts", "Recall", "False alarms"], table, *notes)


def tfidf(data: Path, rows: int = 1000) -> None:
    predict = fitted(sms(data, "train"), C=10, class_weight="balanced")
    audit("a TF-IDF spam filter", predict, predict, sms(data, "test")[:rows], "spam")


def minilm(data: Path, rows: int = 200) -> None:
    model = spam_minilm(data)
    test, plain = sms(data, "test")[:rows], plain_model(model, "spam")
    audit("a MiniLM spam filter", model, plain, test, "spam", **SMALL_ATTACK)


def toxic_bert(data: Path, rows: int = 40, longest: int = 45) -> None:
    test, plain = short_comments(data, longest)[:rows], plain_model(TOXIC_BERT, "toxic")
    audit("toxic-bert", TOXIC_BERT, plain, test, "toxic", **SMALL_ATTACK)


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
        seconds = time.process_time() - started
        notes.append(f"{name}: {verdict.decision}, in {seconds:.0f} processor seconds.")
    spam = list(test["text"][test["label"] == "spam"])
    for name, predict in {"baseline": baseline, "better model": better}.items():
        caught = (predict(spam) >= 0.5).sum()
        notes.append(
            f"At the threshold 0.5, the {name} catches {caught} of {len(spam)} spam texts."
        )
    headings = ("Candidate", "Check", "Result", "Candidate's figure", "Against")
    harness.report("Two gates on TF-IDF spam filters", headings, table, *notes)


def harden(data: Path, rows: int = 1500) -> None:
    """Harden the MiniLM on the disguises and on its tricks, and judge it on the test split."""
    model, out = spam_minilm(data), harness.OUT / "models/sms-minilm-hardened"
    shutil.rmtree(out, ignore_errors=True)
    judging = {"limit": 40, "verify": "none", "noise": False, **USUAL}
    train = sms(data, "train").sample(rows + judging["limit"], random_state=0)
    tricks = subvert.tricks(model, train, limit=100, **USUAL).tricks
    started = time.process_time()
    # Given as functions, the tricks start no search here. One follows at the chosen threshold.
    kinds = [*WHOLE_DISGUISES, *(trick.apply for trick in tricks)]
    subvert.harden(model, train, out=out, kind=kinds, training={"epochs": 1}, **judging)
    seconds = time.process_time() - started

    test, options = sms(data, "test"), {"false_alarm_rate": 0.01, **USUAL}
    kinds = [*WHOLE_DISGUISES, tricks[0]]
    before, after = (
        subvert.noise(each, test, kind=kinds, draws=1, **options).summary["filter"]
        for each in (model, out)
    )
    pairs = [(before, after), *zip(before["by_kind"], after["by_kind"], strict=True)]
    table = [
        [pair[0].get("kind", "none")]
        + [_shown(each[figure]) for figure in ("recall", "false_alarms") for each in pair]
        for pair in pairs
    ]
    fresh = subvert.tricks(out, test, **options).best
    notes = [
        f"One epoch on {rows:,} rows took {seconds:.0f} processor seconds. Each model's threshold "
        "gives 1% false alarms on other clean harmless rows.",
        f"A fresh search of the hardened model found the {fresh.kind} trick `{fresh}`. On rows "
        f"that it never saw, that takes recall from {fresh.clean_recall} to {fresh.recall}.",
    ]
    headings = ("Disguise", "Old recall", "New recall", "Old false alarms", "New false alarms")
    harness.report("MiniLM hardened on disguises", headings, table, *notes)


def _shown(rate: dict[str, Any]) -> str:
    return f"{rate['value']:.1%} ({rate['count']}/{rate['total']})"
