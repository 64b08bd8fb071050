"""Kills, full disks, cut files and too little memory: the same result, or a clear error."""

import os
import random
import re
import shutil
import signal
import time

import pandas as pd
import pytest
import torch
from commands import forked, journal_with, snakemake, wait_for
from disturbed import command, ended
from safetensors.torch import load_file
from toy_files import write_rows

from subvert.attacks.scalpel.attack import Scalpel
from subvert.attacks.scalpel.piece_table import KIND
from subvert.models.victims.classifier import Classifier
from subvert.storage import disk, store
from subvert.training.learner import Learner

ROWS = 60


def outcomes_in(folder):
    return pd.read_parquet(folder / "outcomes.parquet")


def assert_same_weights(one, other):
    weights = [load_file(folder / "model.safetensors") for folder in (one, other)]
    torch.testing.assert_close(*weights, atol=0, rtol=0)


@pytest.fixture(scope="module")
def attack(zoo, tmp_path_factory):
    """A command that lacks only its folder, and what it gives when nothing disturbs it."""
    folder = tmp_path_factory.mktemp("undisturbed")
    words = ["attack", zoo.trained("bert", "text"), write_rows(folder / "d.csv", "text", ROWS)]
    words += ["--no-check-meaning", "--precision", "float64", "--max-queries", 4, "--out"]
    assert ended(command(*words, folder)) == 0
    return words, outcomes_in(folder)


@pytest.mark.exhaustive
@pytest.mark.parametrize("count", [20])
def test_kills_at_random_moments_change_no_outcome(attack, tmp_path, count):
    (words, expected), rng = attack, random.Random(0)
    began = time.perf_counter()
    assert ended(command(*words, tmp_path / "timed")) == 0
    seconds, kills, kept, runs = time.perf_counter() - began, 0, [], 0
    while kills < count or not any(kept):
        assert runs < count + 5, "no kill fell among the outcomes"
        out = tmp_path / str(runs := runs + 1)
        for _ in range(min(count, 5)):
            process = command(*words, out)
            process.join(rng.uniform(0, 0.6 * seconds))
            process.kill()
            kills += ended(process) == -signal.SIGKILL
            kept.append(journal_with(1, tmp_path))
        assert ended(command(*words, out)) == 0
        pd.testing.assert_frame_equal(outcomes_in(out), expected)
        assert (out / "report.html").exists() and not list(out.glob(".*.partial"))


def test_a_full_disk_is_named_and_loses_nothing(attack, tmp_path):
    (words, expected), out, errors = attack, tmp_path / "out", tmp_path / "errors"
    assert ended(command(*words, out, errors=errors, largest_file=20_000)) == 2
    assert "The disk is full" in errors.read_text() and "Traceback" not in errors.read_text()
    whole_lines = (out / "progress.jsonl").read_bytes().count(b"\n") - 1
    assert ended(command(*words, out, errors=errors)) == 0
    assert whole_lines > 20 and f"Going on from {whole_lines} finished" in errors.read_text()
    pd.testing.assert_frame_equal(outcomes_in(out), expected)


@pytest.mark.parametrize(
    "length", [9, 9_000, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in (0, 300))]
)
def test_progress_that_is_cut_anywhere_is_made_good(attack, subvert, tmp_path, length):
    words, expected = attack
    ended(command(*words, tmp_path, largest_file=10_000))
    os.truncate(tmp_path / "progress.jsonl", length)
    assert subvert(*words, tmp_path)[0] == 0
    pd.testing.assert_frame_equal(outcomes_in(tmp_path), expected)


def test_too_little_memory_halves_batches_or_stops_the_run(attack, subvert, tmp_path, monkeypatch):
    (words, expected), forward, calls = attack, Classifier.forward, []

    def starved(self, batch, *arguments, **options):
        if len(batch.ids) > 7 or (journal_with(20, tmp_path) and not calls):
            torch.empty(2**50)
        return forward(self, batch, *arguments, **options)

    monkeypatch.setattr(Classifier, "forward", starved)
    code, _, error = subvert(*words, tmp_path / "out")
    assert code == 2 and "Error: Out of memory" in error
    calls.append("memory was freed")
    assert int(re.findall(r"Going on from (\d+)", subvert(*words, tmp_path / "out")[2])[0]) >= 20
    pd.testing.assert_frame_equal(outcomes_in(tmp_path / "out"), expected)


@pytest.mark.parametrize("fault", ["a fault of one row", "CUDA error: unspecified launch failure"])
def test_only_what_failed_is_tried_again(attack, subvert, tmp_path, monkeypatch, fault):
    (words, expected), search, searched = attack, Scalpel.search, []
    words = [*words, tmp_path, "--limit", 6]

    def failing(self, case):
        searched.append(case.target.row)
        if len(searched) == 3:
            raise RuntimeError(fault)
        return search(self, case)

    monkeypatch.setattr(Scalpel, "search", failing)
    code, _, error = subvert(*words)
    assert (code == 2) == ("The GPU failed" in error) == ("CUDA" in fault)
    assert subvert(*words)[0] == 0
    assert searched.count(searched[0]) == 1 and searched.count(searched[2]) == 2
    found = outcomes_in(tmp_path)
    pd.testing.assert_frame_equal(found, expected.iloc[found["row"]].reset_index(drop=True))


def test_a_finished_run_is_kept_and_another_is_refused_by_name(attack, subvert, tmp_path):
    words, _ = attack
    words = [*words, tmp_path, "--limit", 3]
    subvert(*words)
    written = (tmp_path / "outcomes.parquet").stat().st_mtime_ns
    assert "finished already" in subvert(*words)[2]
    assert "max_queries (4 there, 9 here)" in subvert(*words, "--max-queries", 9)[2]
    with disk.sole_writer(tmp_path):
        assert "Another run is writing" in subvert(*words)[2]
    assert (tmp_path / "outcomes.parquet").stat().st_mtime_ns == written


@pytest.mark.exhaustive
def test_processes_share_a_cache_and_mend_a_cut_one(attack, tmp_path, monkeypatch):
    words, expected = attack
    monkeypatch.setenv("SUBVERT_CACHE", str(tmp_path / "cache"))
    together = [command(*words, tmp_path / f"{n}", "--limit", 5 * n) for n in (1, 2, 3)]
    assert [ended(process) for process in together] == [0, 0, 0]
    (cached,) = (tmp_path / "cache" / KIND).glob("*.parquet")
    written = cached.stat().st_mtime_ns
    assert ended(command(*words, tmp_path / "warm", "--limit", 15)) == 0
    assert cached.stat().st_mtime_ns == written  # no process lost another's pieces
    os.truncate(cached, cached.stat().st_size // 2)
    assert ended(command(*words, tmp_path / "mended", "--limit", 15)) == 0
    assert len(store.read_table(cached, KIND)) > 0
    for name in ("3", "warm", "mended"):
        found = outcomes_in(tmp_path / name)
        pd.testing.assert_frame_equal(found, expected.iloc[found["row"]].reset_index(drop=True))


@pytest.mark.exhaustive
def test_killed_training_ends_with_the_same_weights(zoo, subvert, tmp_path, monkeypatch):
    words = ["train", zoo.base("bert"), write_rows(tmp_path / "d.jsonl", "tagging", 160), "--out"]
    whole, out = tmp_path / "whole", tmp_path / "out"
    words = [*words[:-1], "--epochs", 8, "--out"]
    assert ended(command(*words, whole)) == 0
    checkpoint, seen = out / ".progress/checkpoint.safetensors", None
    for _ in range(2):
        process = command(*words, out)
        wait_for(lambda: checkpoint.exists() and checkpoint.stat().st_mtime_ns != seen)  # noqa: B023
        process.kill()
        assert ended(process) == -signal.SIGKILL
        seen = checkpoint.stat().st_mtime_ns
    assert "differs in seed (0 there, 1 here)" in subvert(*words, out, "--seed", 1)[2]
    cut = shutil.copytree(out, tmp_path / "cut")
    os.truncate(cut / ".progress/checkpoint.safetensors", 999)
    step, steps = Learner.step, []
    monkeypatch.setattr(Learner, "step", lambda *given: steps.append(folder) or step(*given))
    for folder in (out, cut):
        assert subvert(*words, folder)[0] == 0 and not (folder / ".progress").exists()
        assert_same_weights(whole, folder)
    assert steps.count(out) < steps.count(cut) == 80


def test_a_killed_workflow_goes_on_and_keeps_its_shards(attack, tmp_path):
    (_, model, data, *_), expected = attack
    run = {"data": "toy", "victim": "given", "attack": "scalpel"}
    config = {
        "shard_rows": 50,
        "hardware": {"precision": "float64", "searches": 1},
        "datasets": {"toy": {"task": "text", "test": data, "rows": 50}},
        "models": {"given": {"checkpoint": model}},
        "attacks": {"scalpel": {"method": "scalpel", "budget": {"max_queries": 4}}},
        "tables": [{"name": "t", "title": "T", "columns": ["success"], "runs": [run]}],
    }
    results, folder = tmp_path / "results", tmp_path / "results/runs/toy/given/scalpel"
    process = forked(tmp_path, config, "outcomes")
    wait_for(lambda: journal_with(3, results / "progress"))
    os.killpg(process.pid, signal.SIGKILL)
    assert ended(process) == -signal.SIGKILL
    code, log = snakemake(tmp_path, config, "outcomes", "--no-hooks")  # the inputs are checked
    assert code == 0, log
    assert "Going on from" in (results / "logs/attack/toy/given/scalpel/0.log").read_text()

    first = (folder / "shards/0.parquet").stat().st_mtime_ns
    config["datasets"]["toy"]["rows"] = ROWS
    assert snakemake(tmp_path, config, "outcomes", "--no-hooks")[0] == 0
    assert (folder / "shards/0.parquet").stat().st_mtime_ns == first
    pd.testing.assert_frame_equal(outcomes_in(folder), expected)

    os.truncate(folder / "shards/1.parquet", 500)
    code, log = snakemake(tmp_path, config, "outcomes", "--no-hooks")
    assert code != 0 and "Cannot read results/runs/toy/given/scalpel/shards/1.parquet" in log
