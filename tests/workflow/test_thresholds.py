"""The workflow holds a model's label against a threshold as the command does."""

import pandas as pd
import pytest
from commands import snakemake
from heads import outputs, with_head
from toy_files import write_rows

HEAD = {"unsure": (0, 0.5), "negative": (-0.3, 0), "positive": (0.3, 0)}


@pytest.mark.exhaustive
def test_a_run_on_three_classes_flags_by_the_softmax_of_one(zoo, tmp_path):
    folder = with_head(zoo, HEAD, folder=tmp_path / "model")
    rows = write_rows(tmp_path / "rows.csv", "text", 16)
    run = {"data": "toy", "victim": "given", "attack": "one"}
    config = {
        "datasets": {"toy": {"task": "text", "test": rows, "rows": 8}},
        "models": {"given": {"checkpoint": str(folder), "positive": "negative", "threshold": 0.1}},
        "attacks": {"one": {"method": "deepwordbug"}},
        "tables": [{"name": "t", "title": "T", "columns": ["success"], "runs": [run]}],
    }
    code, log = snakemake(tmp_path, config)
    assert code == 0, log
    outcomes = pd.read_parquet(tmp_path / "results/runs/toy/given/one/outcomes.parquet")
    chance = outputs(with_head(zoo, HEAD), outcomes["text"]).softmax(-1)[:, 1]
    assert list(outcomes["prediction"] == "negative") == (chance >= 0.1).tolist()
    assert set(outcomes["label"]) == {"negative", "not negative"}
    assert "positive = negative" in (tmp_path / "results/tables/t.md").read_text("utf-8")
