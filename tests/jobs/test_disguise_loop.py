"""Noise, the gate, hardening and export take the same disguises, tricks and functions."""

import pandas as pd
import pytest
from toy_files import write_rows
from toy_filter import ROWS, labels, scores, write_filter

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


def test_a_saved_gate_gives_the_figures_of_its_model(saved, tmp_path):
    def old(texts):
        return scores([text.lower().replace("lunch", "") for text in texts])

    def under_disguises(verdict):
        return {c.name: (c.decision, c.baseline) for c in verdict.checks if c.disguise}

    api.gate(old, ROWS, min_accuracy_under_attack=0, kind=[shout, saved], out=tmp_path, **BRIEF)
    options = {"baseline": tmp_path / "candidate", **BRIEF}
    stored = under_disguises(api.gate(scores, ROWS, kind=[shout, saved], **options))
    live = under_disguises(api.gate(scores, ROWS, baseline=old, kind=[shout, saved], **BRIEF))
    assert stored == live and stored["Recall under shout"][0] == "regression" and len(live) == 5
    with pytest.raises(InputError, match="no answers to these rows under spaced"):
        api.gate(scores, ROWS, kind="spaced", **options)


def test_a_filters_audit_is_a_baseline_for_the_named_disguises(tmp_path):
    def old(texts):
        return scores([text.translate(str.maketrans("431057", "aeiost")) for text in texts])

    audit = api.attack(old, ROWS, out=tmp_path, max_edits=1, check_meaning=False, **BRIEF)
    check = api.gate(scores, ROWS, baseline=tmp_path, kind="leetspeak", **BRIEF).checks[-1]
    recalls = {each.kind: each.recall for each in audit.figures.filter.disguises}
    assert check.decision == "regression" and check.baseline.count == recalls["leetspeak"].count


def test_the_commands_take_all_three(saved, subvert, tmp_path):
    model, data = write_filter(tmp_path)
    kinds = ("--kind", "spaced", "--kind", saved / "tricks.json", "--kind", f"{__file__}:shout")
    usual = (model, data, "--positive", "spam", *kinds)
    gate = ("--baseline", model, "--max-queries", 2, "--verify", "none")
    assert subvert("noise", *usual, "--out", tmp_path / "noise")[0] == 0
    assert subvert("gate", *usual, *gate, "--out", tmp_path / "gate")[0] == 3  # 40 rows are few
    for table in (tmp_path / "noise/noise.md", tmp_path / "gate/gate.md"):
        assert all(name in table.read_text() for name in ("spaced", "appended trick", "shout"))
    assert subvert("export", saved, "--data", data, *kinds, "--out", tmp_path / "more.csv")[0] == 0
    assert ROWS[0]["text"].upper() in set(pd.read_csv(tmp_path / "more.csv")["text"])


def test_export_disguises_rows_of_both_classes(saved):
    rows = api.export(saved, data=ROWS, kind=shout)
    assert list(rows["label"][rows["text"].str.isupper()]) == [row["label"] for row in ROWS]
    assert len(rows) > 3 * len(ROWS) and set(labels(rows["text"])) == {"ham"}


def test_hardening_trains_on_disguises_and_searches_afresh(zoo, tmp_path, monkeypatch):
    model, data = zoo.trained("bert", "text"), write_rows(tmp_path / "rows.csv", "text", 60)
    label, trained, loss = pd.read_csv(data)["label"][0], [], Objective.loss
    monkeypatch.setattr(Objective, "loss", lambda *a: trained.extend(a[2]) or loss(*a))
    trick = api.tricks(model, data, positive=label, max_words=1, quiet=True).best
    done = api.harden(
        *(model, data),
        **{"out": tmp_path / "new", "kind": [trick, shout], "positive": label, "verify": "none"},
        training={"epochs": 1, "max_clean_loss": 1},
        max_queries=2,
        quiet=True,
    )
    assert any(copy.text.isupper() for row in trained for copy in row.edited)
    assert len(done.plain()["models"]["after"]["under_disguises"]) == 3
    assert "Recall under a fresh search" in done.markdown and "False alarms" in done.markdown
    outcomes = done.after.outcomes
    assert set(outcomes["label"][outcomes["queries"] > 0]) == {label}
    assert done.after.accuracy_under_attack.total == (outcomes["label"] == label).sum()
