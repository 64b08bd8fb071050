"""The papers' own tables, through every rule, with tiny models in the papers' places."""

import pandas as pd
import pytest
import yaml
from commands import ROOT, snakemake
from manual import commands
from tiny_papers import papers_config

from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.tasks.reading import read_corpus

pytestmark = pytest.mark.exhaustive  # a hundred jobs, and a plan of thousands


@pytest.fixture
def config(zoo, tmp_path):
    return papers_config(zoo, tmp_path)


def test_every_table_and_figure_is_built_once(tmp_path, config):
    code, log = snakemake(tmp_path, config)
    assert code == 0, log
    results = tmp_path / "results"
    names = [f"cwba_table{n}" for n in range(1, 9)] + [f"tpgd_table{n}" for n in range(1, 12)]
    page = (results / "report.html").read_text(encoding="utf-8")
    for name in names:
        assert "A tiny run" in (results / f"tables/{name}.md").read_text(encoding="utf-8")
        assert (results / f"tables/{name}.tex").exists() and f'id="{name}"' in page
    assert page.count("data:image/png") == len(list(results.glob("figures/*.pdf"))) == 6

    check_sampling(results)
    check_retraining(results)
    assert "Nothing to be done" in snakemake(tmp_path, config)[1]
    check_ratings(tmp_path, config)
    for _, *words in commands(ROOT / "docs/workflow.md"):
        if "--configfile" not in words:
            code, log = snakemake(tmp_path, config, *words)
            assert code == 0, log
    assert "cwba_table1" in (tmp_path / "provenance.html").read_text(encoding="utf-8")


def check_sampling(results):
    random = pd.read_parquet(results / "runs/toy/tiny-toy/cwba/outcomes.parquet")
    correct = pd.read_parquet(results / "runs/toy/tiny-toy/tpgd+other-toy@correct/outcomes.parquet")
    assert "already_wrong" in set(random["status"])
    assert sorted(correct["row"]) == [1, 3, 5, 7, 9, 11]
    facts = pd.read_parquet(results / "tables/tpgd_table1.parquet").iloc[0]
    assert facts[["classes", "train_rows", "test_rows", "test_score"]].tolist() == [2, 160, 12, 0.5]


def check_retraining(results):
    train = read_corpus(str(results / "data/tags/train.parquet")).examples
    sources = pd.read_parquet(results / "runs/tags/tiny-tags/cwba@train/outcomes.parquet")
    assert list(sources["text"]) == [train[row].text for row in sources["row"]]
    tested = [e.text for e in read_corpus(str(results / "data/tags/test.parquet")).examples]
    successes = sources[~sources["text"].isin(tested)].dropna(subset="adversarial_text")
    added = read_corpus(str(results / "augmented/tiny-tags-adv-cwba.parquet")).examples[150:]
    assert [e.text for e in added] == list(successes["adversarial_text"]) != []
    assert [e.tags for e in added] == [train[row].tags for row in successes["row"]]

    table = pd.read_parquet(results / "tables/cwba_table6.parquet").set_index("victim")
    before, after = table.loc["tiny-tags"], table.loc["tiny-tags-adv-cwba"]
    assert pd.isna(before["replayed_success"])
    assert before["score_under_attack"] < before["test_score"]
    assert 0 < after["replayed_success_total"] <= before["success_count"]
    assert after["test_score_total"] > after["success_total"] > 0
    models = [Classifier.load(str(path), Runtime.choose()) for path in results.glob("models/*")]
    assert len({model.fingerprint for model in models}) == 2


def check_ratings(folder, config):
    table = folder / "results/tables/cwba_table5.md"
    assert "awaits ratings" in table.read_text(encoding="utf-8")
    sheet = pd.read_excel(folder / "results/readers/cwba_table5/sheets/rater-1.xlsx", "Texts")
    key = pd.read_parquet(folder / "results/readers/cwba_table5/key.parquet").set_index("item")
    (folder / "ratings/cwba_table5").mkdir(parents=True)
    sheet["label"] = list(key["label"][sheet["item"]])
    sheet.to_csv(folder / "ratings/cwba_table5/made-up.csv")
    code, log = snakemake(folder, config, "cwba_table5", "all")
    assert code == 0 and "attack_shard" not in log, log
    assert f"Raters: 1. Ratings: {len(key)}." in table.read_text(encoding="utf-8")


def test_the_paper_preset_plans_offline_and_takes_nothing_from_the_default(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    default = yaml.safe_load((ROOT / "config.yaml").read_text())
    preset = ROOT / "workflow/presets/paper.yaml"
    code, log = snakemake(tmp_path, default, "--dry-run", "--configfile", preset)
    assert code == 0, log[-2000:]
    assert "metrics/use.parquet" in log and "metrics/languagetool.parquet" in log
    assert "runs/sst2/xlnet-sst2/tpgd+bert-sst2@correct/shards/0.parquet" in log
    assert "minilm" not in log and "sample" not in log
