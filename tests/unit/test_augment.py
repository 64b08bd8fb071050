"""The rows that adversarial training adds."""

from pathlib import Path

import pandas as pd
import tiny
from saved import outcome, saved_run
from steps import run_step

from subvert.tasks.reading import read_corpus
from subvert.workflow.steps.attack import attack_shard
from subvert.workflow.steps.augment import augment

JOB = {"limit": None, "seed": 0, "edit_premise": False}


def test_a_text_that_is_also_in_the_test_split_is_not_added(tmp_path):
    train, test, out = tmp_path / "train.csv", tmp_path / "test.csv", tmp_path / "out.parquet"
    train.write_text("text,label\nA fine film,good\nA dull film,bad\n")
    test.write_text("text,label\na  fine film,good\n")
    made = [outcome(0, "A fine film", "A fin3 film"), outcome(1, "A dull film", "A du1l film")]
    files = {
        "train": str(train),
        "test": str(test),
        "outcomes": saved_run(tmp_path, "x", made)["outcomes"],
    }
    run_step(augment, JOB | files, out)
    assert [(e.text, e.label) for e in read_corpus(str(out)).examples[2:]] == [
        ("A du1l film", "bad")
    ]


def test_an_edited_premise_keeps_its_place(tmp_path):
    train, test, out = tmp_path / "train.csv", tmp_path / "test.csv", tmp_path / "out.parquet"
    train.write_text("premise,hypothesis,label\nIt rains,It is wet,good\n")
    test.write_text("premise,hypothesis,label\nx,y,good\n")
    made = Path(saved_run(tmp_path, "x", [outcome(0, "It rains", "It ra1ns")])["outcomes"])
    files = {"train": str(train), "test": str(test), "outcomes": str(made)}
    run_step(augment, JOB | files | {"edit_premise": True}, out)
    added = read_corpus(str(out)).examples[-1]
    assert (added.context, added.text) == ("It ra1ns", "It is wet")


def test_the_attacked_rows_are_those_trained_on_though_some_have_no_label(zoo, tmp_path):
    train, out = tmp_path / "train.csv", tmp_path / "outcomes.parquet"
    rows = [(e.text, e.label if e.row % 5 else None) for e in tiny.examples("text", 40, 0)]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(train, index=False)
    job = {"plans": [{"attack": "deepwordbug", "task": "text", "settings": {}}], "options": {}}
    job |= {"victim": zoo.trained("bert", "text"), "is_given": True, "examples": str(train)}
    job |= {"proxy": None, "prepared": {}, "evaluation": None}
    run_step(attack_shard, job | {"labelled_only": True, "start": 0, "stop": 6}, out)
    trained_on = read_corpus(str(train)).labelled().sample(6, seed=0).examples
    assert set(pd.read_parquet(out)["row"]) == {example.row for example in trained_on}
