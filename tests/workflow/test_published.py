"""Publishing runs in pieces, building tables from the records, and making a run again."""

import shutil

import pandas as pd
import pyarrow as pa
import pytest
import yaml
from commands import ROOT, snakemake
from toy_files import write_rows

from subvert.storage import store
from subvert.workflow.published.folder import Published


@pytest.fixture
def config(zoo, tmp_path):
    runs = [
        {"data": "toy", "victim": "tiny", "attack": a, "paper": [50]}
        for a in ("zeroe", "deepwordbug")
    ]
    rates = {"name": "rates", "columns": ["success", "edit_distance"], "paper_columns": ["success"]}
    examples = {
        "name": "texts",
        "kind": "examples",
        "examples": 1,
        "runs": [runs[1] | {"paper": []}],
    }
    return {
        "datasets": {"toy": {"task": "text", "test": write_rows(tmp_path / "toy.csv", "text", 8)}},
        "models": {
            "tiny": {
                "checkpoint": shutil.copytree(zoo.trained("bert", "text"), f"{tmp_path}/model")
            }
        },
        "attacks": {name: {"method": name} for name in ("zeroe", "deepwordbug")},
        "tables": [
            {"title": "A", "papers_names": True, "runs": runs} | t for t in (rates, examples)
        ],
    }


def run(folder, config, *words):
    code, log = snakemake(folder, config, *words)
    assert code == 0, log
    return log


def tables_in(folder):
    return {
        path.name: path.read_bytes()
        for path in folder.glob("tables/*")
        if path.suffix != ".parquet"
    }


def test_pieces_merge_and_give_their_tables_with_no_model_or_data(tmp_path, config):
    published = tmp_path / "results/published"
    run(tmp_path, config | {"only": "*/zeroe", "results": "first"}, "publish")
    assert pd.read_parquet(published / "tables/rates.parquet")["filled"].tolist() == [True, False]

    second = config | {"only": "*/deepwordbug", "results": "second"}
    code, log = snakemake(tmp_path, second | {"seed": 1}, "publish")
    assert code and "The config has changed for the published 'toy/tiny/zeroe'" in log
    assert "attack_shard" not in log
    run(tmp_path, second, "publish")
    name = "runs/toy/tiny/deepwordbug/outcomes.parquet"
    whole, record = (
        pd.read_parquet(folder / name) for folder in (tmp_path / "second", published / "records")
    )
    table = pd.read_parquet(published / "tables/rates.parquet")
    assert (
        table["filled"].all() and table["success_count"][1] == whole["adversarial_text"].count() > 1
    )
    assert record["text"].count() == record["adversarial_text"].count() == 1  # the quoted example
    about = store.read_metadata(published / "records" / name, "outcomes")
    assert (
        about["commit"]
        and about["hardware"]["processor"]
        and about["attacks"]["deepwordbug"]["settings"]
    )

    rerun = [
        "rerun_published",
        "--configfile",
        published / "config.yaml",
        "--config",
        "only=*/deepwordbug",
    ]
    assert "8 of 8 targets have the same status and edits" in run(tmp_path, {}, *rerun)
    changed = store.read_table(published / "records" / name, "outcomes")
    column = changed.column_names.index("queries")
    original = (published / "records" / name).read_bytes()
    store.write_table(
        published / "records" / name,
        changed.set_column(column, "queries", pa.array([999] * 8)),
        "outcomes",
        about,
    )
    code, log = snakemake(tmp_path, {}, *rerun)
    assert code and "Outside the published interval: 'Queries" in log
    (published / "records" / name).write_bytes(original)

    before = tables_in(published)
    for folder in ("model", "first", "second", "results/published/tables"):
        shutil.rmtree(tmp_path / folder)
    (tmp_path / "toy.csv").unlink()
    default = yaml.safe_load((ROOT / "config.yaml").read_text())
    run(tmp_path, default, "published_tables")
    assert tables_in(published) == before and len(before) == 4


@pytest.mark.exhaustive
def test_the_published_tables_are_those_of_the_published_records(tmp_path):
    published = ROOT / "results/published"
    copy = shutil.copytree(published, tmp_path / "copy", ignore=shutil.ignore_patterns("tables"))
    Published(copy).build_tables()
    assert tables_in(copy) == tables_in(published) != {}


def test_the_published_records_are_small_and_hold_only_the_quoted_texts():
    published = ROOT / "results/published"
    assert sum(path.stat().st_size for path in published.rglob("*")) < 15e6
    quoted = {
        t
        for path in published.glob("tables/*.parquet")
        for t in pd.read_parquet(path).get("text", ())
    }
    records = [pd.read_parquet(path) for path in published.glob("records/**/*.parquet")]
    assert (
        records
        and {t for each in records if "text" in each for t in each["text"].dropna()} <= quoted
    )
