import json
import re
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace

import pytest
import tiny
import transformers as hf
from rapidfuzz.distance import OSA
from toy_files import write_rows

import subvert as api
from subvert.errors import InputError
from subvert.hardening import attacked_rows, batches, judging
from subvert.text import edit_distance
from subvert.training.checkpoints import Checkpoints
from subvert.training.consistency import Objective

QUICK = {"limit": 3, "noise": False, "max_queries": 5, "max_edits": 2, "quiet": True}


@pytest.fixture
def steps(monkeypatch):
    """The versions of each step's rows."""
    seen, loss = [], Objective.loss

    def recording(self, learner, rows, seed):
        seen.append(rows)
        return loss(self, learner, rows, seed)

    monkeypatch.setattr(Objective, "loss", recording)
    return seen


def test_it_gains_on_rows_that_it_never_saw(zoo, tmp_path, monkeypatch, steps):
    """The gain of a tiny model varies by 20 points with the rows, so it is judged on many."""
    monkeypatch.setattr(judging, "_TWO_EDIT_ROWS", 1)
    data, out = write_rows(tmp_path / "rows.csv", "text", 400), tmp_path / "model"
    test = write_rows(tmp_path / "test.csv", "text", 100, seed=7)
    options = {"settings": {"scalpel": {"alphabet": "x"}}, "verify": "none"}
    options |= {"max_queries": 10, "noise": False, "quiet": True}
    plan = {"epochs": 5, "learning_rate": 3e-3, "training_edits": 2}
    model = zoo.trained("bert", "text")
    result = api.harden(model, data, test=test, out=out, training=plan, **options)
    pairs = [(r.clean.text, copy.text) for rows in steps for r in rows for copy in r.edited]
    assert {edit_distance(*pair) for pair in pairs} == {2}
    assert {clean for clean, _ in pairs}.isdisjoint(result.after.outcomes["text"])
    change = result.change("accuracy_under_attack")
    assert change.value > 0.1 and change.low > 0


@pytest.mark.parametrize("verify", ["exact", "none"])
def test_the_result_opens_with_the_true_accuracy_under_one_edit(zoo, tmp_path, verify):
    rows, out = [(row.text, row.label) for row in tiny.examples("text", 12)], tmp_path / "model"
    options = {"settings": {"scalpel": {"alphabet": "x"}}, "verify": verify, "quiet": True}
    given = {"test": rows[:4], "out": out, "training": {"epochs": 1}, **options}
    result = api.harden(zoo.trained("bert", "text"), rows[4:], **given)
    figures = result.one_edit_accuracy
    assert figures["after"].survivors
    assert figures["after"].basis == {"exact": "exact", "none": "upper_bound"}[verify]
    opening, table = (out / "hardening/summary.md").read_text().split("| Figure")
    assert f"Before: {figures['before']}. After: {figures['after']}" in opening
    attacked = [line for line in table.splitlines() if re.match(r"\| Acc.*(attack|edit)", line)]
    at_most = ["at most" in line for line in attacked]
    assert at_most == ([False, False, True, True] if verify == "exact" else [True] * 6)
    models = json.loads((out / "hardening/summary.json").read_text())["models"]
    assert {name: own["one_edit_accuracy"] for name, own in models.items()} == {
        name: figure.plain() for name, figure in figures.items()
    }
    assert all(0 < own["accuracy_under_noise"] <= 1 for own in models.values())
    assert result.two_edits["after"].summary["budget"]["max_edits"] == 2


def test_it_says_when_the_second_edit_had_fewer_rows(zoo, tmp_path, monkeypatch):
    monkeypatch.setattr(judging, "_TWO_EDIT_ROWS", 2)
    data, given = write_rows(tmp_path / "rows.csv", "text", 20), QUICK | {"max_edits": 1}
    given |= {"out": tmp_path / "out", "training": {"epochs": 1}}
    result = api.harden(zoo.trained("bert", "text"), data, **given)
    assert "on 3 targets" in result.markdown and "only 2 of those" in result.markdown
    assert "of those targets" not in replace(result, two_edits=result.audits).markdown


def test_a_short_limit_on_time_verifies_fewer_survivors(zoo, tmp_path):
    rows = [(row.text, row.label) for row in tiny.examples("text", 12)]
    given = {"test": rows[:4], "limit": 4, "training": {"minutes": 0.01}, "noise": False}
    result = api.harden(zoo.trained("bert", "text"), rows[4:], out=tmp_path, quiet=True, **given)
    figure = result.one_edit_accuracy["after"]
    assert figure.survivors and not figure.checked and figure.basis == "upper_bound"


def test_the_original_labels_the_unlabelled_rows_which_are_at_most_half(zoo, tmp_path, steps):
    folder, rows = zoo.trained("bert", "text"), tiny.examples("text", 60)
    texts = list(dict.fromkeys(row.text for row in rows))
    known = [(text, next(r.label for r in rows if r.text == text)) for text in texts[:11]]
    others = [(text, "no such label") for text in texts]  # and those that it trains or judges on
    given = {"test": known[:3], "unlabelled": others, "training": {"epochs": 2}, **QUICK}
    api.harden(folder, known[3:], out=tmp_path / "out", **given)
    new = [row.clean for rows in steps for row in rows if row.clean.text not in texts[:11]]
    assert len(new) == len({row.text for row in new}) == 16 == sum(map(len, steps)) / 2
    said = hf.pipeline("text-classification", folder)([row.text for row in new])
    assert [row.label for row in new] == [answer["label"] for answer in said]


def test_a_warning_opens_the_result(zoo, tmp_path):
    data = write_rows(tmp_path / "rows.csv", "text", 10)
    given = {"out": tmp_path / "out", "training": {"epochs": 1}, **QUICK}
    result = api.harden(zoo.trained("bert", "text"), data, **given)
    assert not result.warnings
    unchanged = {"before": result.before, "after": result.before}
    shown = replace(result, audits=unchanged, trained_share=0.1).markdown
    assert shown.index("no more robust") < shown.index("| Figure")


def test_the_schedule_and_the_checks_follow_the_time_allowed(zoo, tmp_path, monkeypatch, steps):
    """On a clock by which a step takes 10 seconds, and an audit 60."""
    audits, run = [], judging.AuditJob.run
    clock = SimpleNamespace(perf_counter=lambda: 1 + 10 * len(steps) + 60 * len(audits))
    for module in (import_module("subvert.api"), batches, judging):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(judging.AuditJob, "run", lambda job: audits.append(job) or run(job))
    data, given = write_rows(tmp_path / "rows.csv", "text", 40), QUICK | {"max_edits": 1}
    given |= {"out": tmp_path / "out", "training": {"minutes": 6}}
    result = api.harden(zoo.trained("bert", "text"), data, **given)
    assert len(steps) == 13 and len(audits) == 2 and clock.perf_counter() < 360
    assert "no time for the attack with two edits" in result.markdown


def test_a_stopped_run_goes_on_to_the_same_weights(zoo, tmp_path, monkeypatch, steps):
    model, data = zoo.trained("bert", "text"), write_rows(tmp_path / "d.csv", "text", 40)
    given = {"training": {"epochs": 2, "batch_size": 8}, **QUICK}
    api.harden(model, data, out=tmp_path / "whole", **given)
    whole, save = len(steps), Checkpoints.save

    def stopping(self, learner, state):
        save(self, learner, state)
        if len(steps) == whole + 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "save_if_due", stopping)
    with pytest.raises(KeyboardInterrupt):
        api.harden(model, data, out=tmp_path / "out", **given)
    api.harden(model, data, out=tmp_path / "out", **given)
    files = [(tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "out")]
    assert len(steps) == 2 * whole > 6 and files[0] == files[1]


def test_settings_that_do_not_fit_are_refused_first(tmp_path):
    with pytest.raises(InputError, match="not both"):
        api.harden("./no-model", [("a b", "x")], out=tmp_path, training={"epochs": 2, "minutes": 5})


def test_only_edits_that_keep_the_meaning_are_trained_on(zoo, tmp_path, monkeypatch, steps):
    class KeepsTheStart:
        def rules_out(self, original, text):
            return "x" in text

        def keeps(self, original, texts):
            yield from ()
            return [text[:8] == original[:8] for text in texts]

    monkeypatch.setattr(attacked_rows, "constraint_of", lambda plan, runtime: KeepsTheStart())
    rows = [(row.text, row.label) for row in tiny.examples("text", 24) if "x" not in row.text]
    given = {"settings": {"scalpel": {"alphabet": "xy"}}, **QUICK}
    given["training"] = {"epochs": 1, "training_edits": 2}
    api.harden(zoo.trained("bert", "text"), rows, out=tmp_path, **given)
    pairs = [(r.clean.text, copy.text) for rows in steps for r in rows for copy in r.edited]
    assert max(OSA.distance(*pair) for pair in pairs) == 1
    assert all(text[:8] == clean[:8] and "x" not in text for clean, text in pairs)


def test_a_long_row_is_edited_in_the_part_that_is_trained_on(zoo, tmp_path, steps):
    start = "The soup is really quite "
    rows = [(f"{start * 3}{row.text}", row.label) for row in tiny.examples("text", 12)]
    plan = {"epochs": 1, "max_length": 8, "max_clean_loss": 1}
    api.harden(zoo.trained("bert", "text"), rows, out=tmp_path, training=plan, **QUICK)
    assert not any(row.edited[0].text.startswith(start * 2) for rows in steps for row in rows)
