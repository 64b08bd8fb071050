"""The real Snakefile on a tiny config."""

import os
import re
from pathlib import Path

import pandas as pd
import pytest
from commands import snakemake
from toy_files import write_rows

from subvert.reporting.columns import ALWAYS_SHOWN, run_columns
from subvert.storage import store
from subvert.tasks.reading import read_corpus
from subvert.workflow.forking import MIN_JOBS


@pytest.fixture
def config(zoo, tmp_path):
    train = write_rows(tmp_path / "text train.csv", "text", 320, seed=0)
    test = write_rows(tmp_path / "text.csv", "text", 9)
    others = ("entity_counts", "languagetool", "harper", "use", "reader")
    text_columns = [key for key, column in run_columns().items() if column.source not in others]
    text_columns = [key for key in text_columns if key not in ALWAYS_SHOWN]
    run = {"data": "toy", "victim": "given", "attack": "tpgd", "proxy": "proxy"}
    training = {"epochs": 5, "learning_rate": 4e-3}
    return {
        "shard_rows": 3,
        "threads": 1,
        "metrics": {
            "similarity": zoo.base("bert"),
            "perplexity": zoo.language_model(),
            "meaning": {"model": zoo.entailment_model()},
        },
        "datasets": {"toy": {"task": "text", "train": train, "test": test, "rows": 5}},
        "models": {
            "given": {"checkpoint": zoo.trained("bert", "text")},
            "proxy": {"base": zoo.base("bert"), "data": "toy", "training": training},
        },
        "attacks": {"tpgd": {"method": "tpgd", "settings": zoo.quick_settings("tpgd")}},
        "tables": [{"name": "text", "title": "Text", "columns": text_columns, "runs": [run]}],
    }


def test_the_workflow_builds_its_tables_and_reruns_only_what_changed(tmp_path, config):
    code, log = snakemake(tmp_path, config)
    assert code == 0, log
    results = tmp_path / "results"
    outcomes = store.read_table(results / "runs/toy/given/tpgd+proxy/outcomes.parquet", "outcomes")
    sample = read_corpus(config["datasets"]["toy"]["test"]).sample(5, seed=0).examples
    assert outcomes["row"].to_pylist() == sorted(example.row for example in sample)
    successes = outcomes["status"].to_pylist().count("success")
    assert pd.read_parquet(results / "tables/text.parquet")["success_count"].item() == successes > 0
    assert "| 5 of 5 | " in (results / "tables/text.md").read_text()
    assert r"$\Delta$PPL" in (results / "tables/text.tex").read_text()

    config["attacks"]["tpgd"]["settings"]["restarts"] += 1
    plan = snakemake(tmp_path, config, "--dry-run")[1]
    assert plan.count("rule attack_shard") == 2
    assert "rule pilot" not in plan and "rule train" not in plan


@pytest.mark.exhaustive  # needs TensorFlow
def test_use_fills_its_column(tmp_path, config, zoo):
    with_use(config, zoo.saved_model())
    code, log = snakemake(tmp_path, config)
    assert code == 0, log
    assert pd.read_parquet(tmp_path / "results/tables/text.parquet")["use_similarity"].item() > 0


@pytest.mark.exhaustive
def test_forked_jobs_make_the_same_outcomes_as_new_interpreters_and_report_a_failure(
    tmp_path, config
):
    config |= {"shard_rows": 1, "tables": [config["tables"][0] | {"columns": ["success"]}]}
    found = []
    for results, forks in (("forked", "1"), ("fresh", "0")):
        variables = os.environ | {"SUBVERT_FORK_JOBS": forks}
        code, log = snakemake(tmp_path, config | {"results": results}, fresh=True, env=variables)
        assert code == 0 and int(re.search(r"of (\d+) steps", log)[1]) >= MIN_JOBS, log
        found.append(
            pd.read_parquet(tmp_path / results / "runs/toy/given/tpgd+proxy/outcomes.parquet")
        )
    pd.testing.assert_frame_equal(*found)
    config["models"]["proxy"]["training"]["learning_rate"] = 1e30
    code, log = snakemake(tmp_path, config, fresh=True)
    assert code != 0 and "Error in rule" in log


def with_use(config, model):
    config["metrics"]["use"] = model
    config["tables"][0]["columns"].append("use_similarity")


def test_a_worst_case_is_one_row_with_its_stand_ins_in_the_footnote(tmp_path, config, zoo):
    config["attacks"] = {
        "looks": {"method": "zeroe", "settings": {"tries": 1}, "keep_meaning": True},
        "slow": {"method": "charmer", "settings": zoo.quick_settings("charmer")},
        "both": {"worst_of": ["slow", "looks"]},
    }
    run = {"data": "toy", "victim": "given", "attack": "both"}
    columns = ["success", "meaning_kept_success"]
    config |= {
        "shard_rows": 5,
        "tables": [{"name": "w", "title": "W", "columns": columns, "runs": [run]}],
    }
    code, log = snakemake(tmp_path, config)
    assert code == 0, log
    outcomes = pd.read_parquet(tmp_path / "results/runs/toy/given/both/outcomes.parquet")
    table = (tmp_path / "results/tables/w.md").read_text()
    assert f"| 5 of 5 | {outcomes['adversarial_text'].count() / 5:.1%} " in table
    assert "worst case over zeroe, charmer" in table and "rendered pixels" in table


@pytest.mark.exhaustive  # needs TensorFlow
def test_a_metric_that_cannot_run_stops_the_workflow_before_any_job(tmp_path, config):
    with_use(config, str(tmp_path))
    code, log = snakemake(tmp_path, config)
    assert code != 0
    assert "holds no saved_model.pb" in log and "Traceback" not in log
    assert not list(tmp_path.glob("results/**/*.parquet"))


def test_a_bad_key_stops_the_workflow_with_one_line(tmp_path, config):
    config["models"]["proxy"]["training"]["epoch"] = 1
    code, log = snakemake(tmp_path, config)
    assert code != 0
    assert "Unknown setting 'models.proxy.training.epoch'" in log
    assert "Traceback" not in log


def test_an_unknown_label_stops_the_workflow_before_any_job(tmp_path, config):
    Path(config["datasets"]["toy"]["test"]).write_text("text,label\nThe soup,neutral\n")
    code, log = snakemake(tmp_path, config)
    assert code != 0
    assert "does not know: 'neutral'" in log
    assert "Traceback" not in log
    assert not list(tmp_path.glob("results/**/*.parquet"))
