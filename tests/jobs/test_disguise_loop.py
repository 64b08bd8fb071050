"""Noise, the gate, hardening and export take the same disguises, tricks and functions."""

import pandas as pd
import pytest
from toy_files import write_rows
from toy_filter import ROWS, labels, scores

import subvert as api
from subvert.errors import InputError
from subvert.training.consistency import Objective

FILTER = {"positive": "spam", "quiet": True}
BRIEF = FILTER | {"verify": "none", "max_queries": 2}


def shout(text):
    return text.upper()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    api.tricks(scores, ROWS, out=(out := tmp_path_factory.mktemp("tricks")), **FILTER)
    return out


def test_noise_takes_all_three(saved):
    found = api.noise(scores, ROWS, kind=["spaced", saved / "tricks.json", shout], **FILTER)
    recall = {each["kind"]: each["recall"]["value"] for each in found.summary["filter"]["by_kind"]}
    assert len(recall) == 5 and recall["shout"] == recall["the appended trick"] == 0
    with pytest.raises(InputError, match="return one text"):
        api.noise(scores, ROWS, kind=len, **FILTER)


def test_a_model_that_only_learned_the_old_trick_falls_to_a_fresh_one(saved):
    def patched(texts):
        return scores([text.replace("lunch", "") for text in texts])

    verdict = api.gate(patched, ROWS, baseline=scores, kind=saved, **BRIEF)
    checks = {check.name: check for check in verdict.checks}
    assert checks["Recall under the appended trick"].candidate.value == 1
    assert checks["Recall under a fresh search for tricks"].candidate.value == 0
    assert not verdict


def test_the_gate_fails_a_loss_under_the_users_own_disguise():
    def old(texts):
        return scores([text.lower() for text in texts])

    verdict = api.gate(scores, ROWS, baseline=old, kind=shout, **BRIEF)
    assert verdict.checks[-1].decision == "regression" and verdict.exit_code == 1


def test_export_disguises_rows_of_both_classes(saved):
    rows = api.export(saved, data=ROWS, kind=shout)
    assert list(rows["label"][rows["text"].str.isupper()]) == [row["label"] for row in ROWS]
    assert len(rows) > 3 * len(ROWS) and set(labels(rows["text"])) == {"ham"}


def test_hardening_trains_on_disguises_and_searches_afresh(zoo, tmp_path, monkeypatch):
    model, data = zoo.trained("bert", "text"), write_rows(tmp_path / "rows.csv", "text", 60)
    label, trained, loss = pd.read_csv(data)["label"][0], [], Objective.loss
    monkeypatch.setattr(Objective, "loss", lambda *a: trained.extend(a[4]) or loss(*a))
    trick = api.tricks(model, data, positive=label, max_words=1, quiet=True).best
    done = api.harden(
        *(model, data),
        **{"out": tmp_path / "new", "kind": [trick, shout], "positive": label, "verify": "none"},
        training={"epochs": 1, "max_clean_loss": 1},
        max_queries=2,
        quiet=True,
    )
    assert any(row.text.isupper() for row in trained)
    assert len(done.plain()["models"]["after"]["under_disguises"]) == 3
    assert "Recall under a fresh search" in done.markdown
