"""The rows that adversarial training adds."""

from pathlib import Path

import pandas as pd
import tiny
from saved import outcome, saved_run

from subvert.data.examples import read_corpus
from subvert.settings.run import Hardware
from subvert.stages.attack import attack_shard
from subvert.stages.augment import augment

JOB = {"limit": None, "seed": 0, "edit_premise": False}


def test_a_text_that_is_also_in_the_test_split_is_not_added(tmp_path):
    train, test, out = tmp_path / "train.csv", tmp_path / "test.csv", tmp_path / "out.parquet"
    train.write_text("text,label\nA fine film,good\nA dull film,bad\n")
    test.write_text("text,label\na  fine film,good\n")
    made = [outcome(0, "A fine film", "A fin3 film"), outcome(1, "A dull film", "A du1l film")]
    augment(JOB, str(train), str(test), Path(saved_run(tmp_path, "x", made)["outcomes"]), out)
    assert [(e.text, e.label) for e in read_corpus(str(out)).examples[2:]] == [
        ("A du1l film", "bad")
    ]


def test_an_edited_premise_keeps_its_place(tmp_path):
    train, test, out = tmp_path / "train.csv", tmp_path / "test.csv", tmp_path / "out.parquet"
    train.write_text("premise,hypothesis,label\nIt rains,It is wet,good\n")
    test.write_text("premise,hypothesis,label\nx,y,good\n")
    made = Path(saved_run(tmp_path, "x", [outcome(0, "It rains", "It ra1ns")])["outcomes"])
    augment(JOB | {"edit_premise": True}, str(train), str(test), made, out)
    added = read_corpus(str(out)).examples[-1]
    assert (added.context, added.text) == ("It ra1ns", "It is wet")


def test_the_attacked_rows_are_those_trained_on_though_some_have_no_label(zoo, tmp_path):
    train, out = tmp_path / "train.csv", tmp_path / "outcomes.parquet"
    rows = [(e.text, e.label if e.row % 5 else None) for e in tiny.examples("text", 40, 0)]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(train, index=False)
    attack = {"method": "deepwordbug", "settings": {}, "budget": {}, "meaning": None}
    job = {"attacks": [attack], "victim": zoo.trained("bert", "text"), "proxy": None}
    job |= JOB | {"labelled_only": True, "start": 0, "stop": 6}
    attack_shard(job, {"examples": str(train)}, out, Hardware(), tmp_path / "progress")
    trained_on = read_corpus(str(train)).labelled().sample(6, seed=0).examples
    assert set(pd.read_parquet(out)["row"]) == {example.row for example in trained_on}
