"""Publishing runs in pieces, building tables from the records, and making a run again."""

import shutil

import pandas as pd
import pyarrow as pa
import pytest
import yaml
from commands import ROOT, snakemake
from snakemake.utils import update_config
from toy_files import write_rows

from subvert.data.files import local_path
from subvert.errors import InputError
from subvert.storage import store
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.published.adding import check_whole_blocks
from subvert.workflow.published.folder import Published


@pytest.fixture
def config(zoo, tmp_path):
    runs = [
        {"data": "toy", "victim": victim, "attack": attack, "paper": [50]}
        for victim, attack in (
            ("other", "zeroe"),
            ("tiny", "deepwordbug"),
            ("other", "deepwordbug"),
        )
    ]
    rates = {"name": "rates", "columns": ["success", "edit_distance"], "paper_columns": ["success"]}
    examples = {
        "name": "texts",
        "kind": "examples",
        "examples": 1,
        "runs": [runs[1] | {"paper": []}],
    }
    model = shutil.copytree(zoo.trained("bert", "text"), f"{tmp_path}/model")
    return {
        "datasets": {"toy": {"task": "text", "test": write_rows(tmp_path / "toy.csv", "text", 8)}},
        "models": {name: {"checkpoint": model} for name in ("tiny", "other")},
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


def test_parts_merge_and_give_their_tables_with_no_model_or_data(tmp_path, config, zoo):
    published = tmp_path / "results/published"
    run(tmp_path, config | {"only": "*/other/*", "results": "first"}, "publish")
    assert pd.read_parquet(published / "tables/rates.parquet")["filled"].tolist() == [1, 1, 0]

    code, log = snakemake(tmp_path, config | {"only": "*/deepwordbug"}, "publish")
    assert code and "leaves out the published 'toy/other/zeroe'" in log
    assert "attack_shard" not in log
    config["attacks"]["deepwordbug"]["budget"] = {"max_queries": 900}
    run(tmp_path, config | {"only": "*/tiny/*", "results": "second"}, "publish")
    notes = (published / "tables/rates.md").read_text().splitlines()
    (capped,) = [note for note in notes if "= 900" in note]
    assert capped.startswith("The rows of tiny:")  # the first part keeps its own config
    name, part = "runs/toy/tiny/deepwordbug/outcomes.parquet", published / "parts/2"
    whole, record = (
        pd.read_parquet(folder / name) for folder in (tmp_path / "second", part / "records")
    )
    table = pd.read_parquet(published / "tables/rates.parquet")
    assert (
        table["filled"].all() and table["success_count"][2] == whole["adversarial_text"].count() > 1
    )
    assert record["text"].count() == record["adversarial_text"].count() == 1  # the quoted example
    about = store.read_metadata(part / "records" / name, "outcomes")
    assert (
        about["commit"]
        and about["hardware"]["processor"]
        and about["attacks"]["deepwordbug"]["settings"]
    )

    rerun = [
        "rerun_published",
        "--configfile",
        part / "config.yaml",
        "--config",
        "only=*/tiny/deepwordbug",
    ]
    assert "8 of 8 targets have the same status and edits" in run(tmp_path, {}, *rerun)
    changed = store.read_table(part / "records" / name, "outcomes")
    column = changed.column_names.index("queries")
    original = (part / "records" / name).read_bytes()
    store.write_table(
        part / "records" / name,
        changed.set_column(column, "queries", pa.array([999] * 8)),
        "outcomes",
        about,
    )
    code, log = snakemake(tmp_path, {}, *rerun)
    assert code and "Outside the published interval: 'Queries" in log
    (part / "records" / name).write_bytes(original)

    # A new column is not run until its metric is measured, on texts that are made again.
    values = yaml.safe_load((part / "config.yaml").read_text())
    values["tables"][0]["columns"].append("similarity")
    values["metrics"] = {"similarity": zoo.base("bert")}
    (part / "config.yaml").write_text(yaml.safe_dump(values))
    Published(published).build_tables()
    assert "not run" in (published / "tables/rates.md").read_text()
    run(tmp_path, config, "measure_published")
    run(tmp_path, values | {"results": "second"}, "second/tables/rates.md")
    name = "runs/toy/tiny/deepwordbug/metrics/similarity.parquet"
    direct, remade = (pd.read_parquet(f / name) for f in (tmp_path / "second", part / "records"))
    pd.testing.assert_frame_equal(direct, remade, atol=1e-4)
    assert "not run" not in (published / "tables/rates.md").read_text()
    assert len(pd.read_parquet(published / "rows/toy/test.parquet")) == 8

    before = tables_in(published)
    for folder in ("model", "first", "second", "results/published/tables"):
        shutil.rmtree(tmp_path / folder)
    (tmp_path / "toy.csv").unlink()
    default = yaml.safe_load((ROOT / "config.yaml").read_text())
    run(tmp_path, default, "published_tables")
    assert tables_in(published) == before and len(before) == 4


def test_a_later_part_replaces_a_block_in_the_tables_that_it_names_and_no_other(tmp_path, config):
    published = tmp_path / "results/published"
    config["tables"][1] = config["tables"][0] | {"name": "kept"}
    run(tmp_path, config | {"only": "*/tiny/*"}, "publish")
    config["datasets"]["toy"]["rows"] = 4
    run(tmp_path, config | {"only": "*/tiny/*", "tables": config["tables"][:1]}, "publish")
    tables = (pd.read_parquet(published / f"tables/{name}.parquet") for name in ("rates", "kept"))
    assert [table["success_total"][0] for table in tables] == [4, 8]


def test_the_cpu_preset_can_replace_each_published_block(monkeypatch):
    monkeypatch.chdir(ROOT)
    preset = yaml.safe_load((ROOT / "workflow/presets/cpu.yaml").read_text())
    check_whole_blocks(WorkflowConfig.parse(preset))
    with pytest.raises(InputError, match="sst2/minilm-sst2/pwws"):
        check_whole_blocks(WorkflowConfig.parse(preset | {"only": "sst2/minilm-sst2/tpgd*"}))


def test_each_published_data_set_has_digests_and_a_public_source():
    hub = yaml.safe_load((ROOT / "workflow/presets/hub.yaml").read_text())
    for part in Published(ROOT / "results/published").parts():
        values = yaml.safe_load(part.config_file.read_text())
        update_config(values, hub)
        for spec in WorkflowConfig.parse(values).datasets.values():
            assert not (local_path(spec.train) or local_path(spec.test))
            assert len(list((ROOT / spec.digests).glob("t*.parquet"))) == 2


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
    records = [pd.read_parquet(path) for path in published.glob("**/records/**/*.parquet")]
    assert (
        records
        and {t for each in records if "text" in each for t in each["text"].dropna()} <= quoted
    )
