"""Goals, thresholds, defences and the check of labels: the workflow's are the command's."""

import pandas as pd
import pytest
from commands import snakemake
from heads import with_head
from toy_files import write_rows

import subvert
from subvert.errors import InputError
from subvert.workflow.config.schema import WorkflowConfig

COLUMNS = ["row", "status", "label", "adversarial_text", "queries", "forward_passes"]


def config_of(rows, model, attack):
    run = {"data": "toy", "victim": "given", "attack": "one"}
    return {
        "shard_rows": 3,
        "datasets": {"toy": {"task": "text", "test": rows, "rows": 5}},
        "models": {"given": model},
        "attacks": {"one": {"method": "deepwordbug", **attack}},
        "tables": [{"name": "t", "title": "T", "columns": ["success"], "runs": [run]}],
    }


def test_a_run_with_a_goal_a_threshold_and_a_defence_equals_the_audit(zoo, tmp_path):
    model = str(with_head(zoo, {"happy": (1, 0)}, folder=tmp_path / "model"))
    rows = write_rows(tmp_path / "rows.csv", "text", 16)
    opening = {"threshold": 0.9, "map_label": {"positive": "happy", "negative": "not happy"}}
    conditions = {"from_label": "not happy", "defence": "unicode"}
    code, log = snakemake(tmp_path, config_of(rows, {"checkpoint": model, **opening}, conditions))
    assert code == 0, log
    ours = pd.read_parquet(tmp_path / "results/runs/toy/given/one/outcomes.parquet")
    options = {"attack": "deepwordbug", "limit": 5, "check_meaning": False}
    audit = subvert.attack(model, rows, **options, **opening, **conditions)
    assert ours[COLUMNS].equals(audit.outcomes[COLUMNS])
    assert list(ours["label"]) == ["not happy"] * 5
    table = (tmp_path / "results/tables/t.md").read_text("utf-8")
    assert all(words in table for words in ("threshold = 0.9", "unicode", "not happy"))


@pytest.mark.exhaustive
def test_a_function_that_tags_raw_text_leaks_as_it_does_in_an_audit(tmp_path):
    (tmp_path / "serve.py").write_text(
        "import re\ndef tag(texts):\n"
        "    return [[(*m.span(), 'ID') for m in re.finditer(r'\\d{4}', t)] for t in texts]\n"
    )
    rows = [{"text": f"No.{1000 + n},\nplease", "label": [[3, 7, "ID"]]} for n in range(130)]
    pd.DataFrame(rows).to_json(file := tmp_path / "rows.jsonl", orient="records", lines=True)
    model = f"{tmp_path}/serve.py:tag@1"
    config = config_of(str(file), {"checkpoint": model}, {"leak": True})
    config["datasets"]["toy"]["task"] = "tagging"
    config["tables"][0]["columns"].append("f1_under_attack")
    code, log = snakemake(tmp_path, config | {"noise": {"kind": "ocr", "draws": 1}}, "all", "noise")
    assert code == 0, log
    noise = pd.read_parquet(tmp_path / "results/noise/toy/given/noise.parquet")
    assert list(noise["kind"]) == ["ocr"] * 5
    ours = pd.read_parquet(tmp_path / "results/runs/toy/given/one/outcomes.parquet")
    audit = subvert.attack(
        model, file, attack="deepwordbug", limit=5, leak=True, check_meaning=False
    )
    assert ours[COLUMNS].equals(audit.outcomes[COLUMNS]) and audit.success_rate.count == 5


def test_mixed_up_labels_stop_the_workflow_until_they_are_mapped(zoo, tmp_path):
    frame = pd.read_csv(write_rows(tmp_path / "rows.csv", "text", 30))
    frame["label"] = frame["label"].map({"positive": 0, "negative": 1})
    frame.to_csv(rows := str(tmp_path / "rows.csv"), index=False)
    model = {"checkpoint": zoo.trained("bert", "text")}
    code, log = snakemake(tmp_path, config_of(rows, model, {}))
    assert code and "seem mixed up" in log and "map_label" in log
    assert not list(tmp_path.glob("results/runs/**/*.parquet"))
    model["map_label"] = {0: "positive", 1: "negative"}
    code, log = snakemake(tmp_path, config_of(rows, model, {}))
    assert code == 0, log
    outcomes = pd.read_parquet(tmp_path / "results/runs/toy/given/one/outcomes.parquet")
    assert "already_wrong" not in set(outcomes["status"])


def test_a_worst_case_has_the_conditions_of_its_attacks():
    config = config_of("rows.csv", {"checkpoint": "model"}, {"defence": "spelling"})
    config["attacks"]["all"] = {"worst_of": ["one"]}
    with pytest.raises(InputError, match="same goal and defence as one"):
        WorkflowConfig.parse(config)


def test_a_replay_leaves_out_the_originals_that_the_model_gets_wrong(zoo, tmp_path):
    rows, out = write_rows(tmp_path / "rows.csv", "text", 12), tmp_path / "audit"
    audit = subvert.attack(zoo.trained("bert", "text"), rows, out=out, check_meaning=False)
    count = len(audit.examples)
    assert count and subvert.replay(out).still_fooled.count == count
    contrary = with_head(zoo, {"negative": (0, 0), "positive": (-1, 0)})
    found = subvert.replay(out, contrary)
    assert (found.still_fooled.total, found.already_wrong) == (0, count)


def test_an_update_renews_the_rules_and_keeps_the_rest(subvert, tmp_path):
    assert subvert("init", tmp_path, "--update")[0] == 2
    subvert("init", tmp_path)
    old = "raise ImportError('the rules of an earlier release')\n"
    (tmp_path / "workflow/rules/common.smk").write_text(old)
    config = config_of("sample:dbpedia/test", {"checkpoint": "model"}, {})
    code, log = snakemake(tmp_path, config, "--dry-run")
    assert code and "an earlier release" in log
    own = (tmp_path / "config.yaml").read_text()
    assert subvert("init", tmp_path, "--update")[0] == 0
    assert (tmp_path / "config.yaml").read_text() == own
    assert (tmp_path / "before-update/workflow/rules/common.smk").read_text() == old
    code, log = snakemake(tmp_path, config, "--dry-run")
    assert code == 0 and "attack_shard" in log, log
