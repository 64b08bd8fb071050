import json
import subprocess
import sys

import pandas as pd
import pytest
import transformers as hf
from toy_files import write_rows

from subvert.storage import store


def quick(zoo, *attacks):
    flags = ["--set", f"metrics.meaning.model={zoo.entailment_model()}"]
    for attack in attacks:
        flags += ["--attack", attack]
        for key, value in zoo.quick_settings(attack).items():
            flags += ["--set", f"{attack}.{key}={json.dumps(value)}"]
    return flags


@pytest.mark.exhaustive
@pytest.mark.parametrize("task", ["text", "pair", "tagging"])
def test_every_format_gives_the_same_outcomes(subvert, zoo, tmp_path, task):
    tables = []
    for suffix in ("parquet", "csv", "jsonl"):
        data, out = write_rows(tmp_path / f"data.{suffix}", task, 12), tmp_path / suffix
        model = zoo.trained("bert", task)
        code, printed, _ = subvert(
            "attack", model, data, "--out", out, "--limit", 4, *quick(zoo, "cwba")
        )
        assert code == 0
        tables.append(store.read_table(out / "outcomes.parquet", "outcomes"))
    assert tables[0].equals(tables[1]) and tables[0].equals(tables[2])
    assert tables[0].schema.equals(store.OUTCOME_SCHEMA)
    outcomes = tables[0].to_pandas()
    assert outcomes["row"].nunique() == 4
    assert outcomes["context"].notna().all() == (task == "pair")
    assert f"({(outcomes['status'] == 'success').sum()}/{len(outcomes)})" in printed
    assert ("F1 under attack" in printed) == (task == "tagging")


@pytest.mark.exhaustive
def test_several_attacks_share_a_file_that_other_settings_cannot_replace(subvert, zoo, tmp_path):
    data, out = write_rows(tmp_path / "data.csv", "text", 3), tmp_path / "out"
    command = ["attack", zoo.trained("roberta", "text"), data, "--out", out, "--max-queries", 9]
    command += ["--proxy", zoo.trained("bert", "text"), *quick(zoo, "cwba", "tpgd")]
    assert subvert(*command)[0] == 0
    assert (
        pd.read_parquet(out / "outcomes.parquet")["attack"].tolist() == ["cwba"] * 3 + ["tpgd"] * 3
    )
    about = store.read_metadata(out / "outcomes.parquet", "outcomes")
    assert about["attacks"]["tpgd"]["access"] == "labels"
    assert about["attacks"]["cwba"]["settings"]["steps"] == 10
    assert {"victim", "versions", "hardware"} <= set(about)

    code, _, error = subvert(*command, "--seed", 1)
    assert (code, "differs in seed" in error) == (2, True)
    assert subvert(*command)[0] == subvert(*command, "--seed", 1, "--overwrite")[0] == 0


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("thing,label\na,positive", [], "no column 'text'"),
        ("text,label\na,neutral", [], "does not know: 'neutral'"),
        ("text,label\na,", [], "no label or entity"),
        ("tokens,tags\na,O", [], "is not a tagger"),
        (None, ["--map-label", "positive"], "DATA_LABEL=MODEL_LABEL"),
        (None, ["--limit", "0"], "Bad value 0 for 'limit'"),
        (None, ["--attack", "tpgd"], "subvert train"),
        (None, ["--attack", "cwab"], "Did you mean 'cwba'"),
        (None, ["--attack", "cwba", "--set", "cwba.stepz=3"], "Unknown setting 'cwba.stepz'"),
        (None, ["--attack", "cwba", "--set", "cwba.steps=-1"], "Bad value -1 for 'cwba.steps'"),
        (None, ["--attack", "cwba", "--proxy", "x"], "uses no proxy"),
        (None, ["--metric", "harpr"], "Did you mean 'harper'"),
        (None, ["--set", "steps=3"], "NAME.KEY=VALUE"),
        (None, ["--set", "tpgd.steps=3"], "--set names 'tpgd'"),
    ],
)
def test_bad_input_is_one_clear_error(subvert, zoo, tmp_path, content, flags, message):
    (tmp_path / "data.csv").write_text(content or "text,label\na,positive")
    model, out = zoo.trained("bert", "text"), tmp_path / "out"
    code, _, error = subvert("attack", model, tmp_path / "data.csv", "--out", out, *flags)
    assert code == 2
    assert message in error
    assert len(error.splitlines()) <= 2
    assert not out.exists()


def test_a_worst_case_goes_cheapest_first_and_attacks_each_target_until_it_breaks(
    subvert, zoo, tmp_path
):
    data, model = write_rows(tmp_path / "data.csv", "text", 12), zoo.trained("bert", "text")
    flags = [*quick(zoo, "charmer", "zeroe"), "--set", "zeroe.tries=1"]
    flags += ["--set", "zeroe.probability=0.03"]
    for name, extra in {"all": [], "turns": ["--worst-case"]}.items():
        code, printed, _ = subvert("attack", model, data, "--out", tmp_path / name, *flags, *extra)
        assert code == 0 and "worst case" in printed
    whole, turns = (
        pd.read_parquet(tmp_path / name / "outcomes.parquet") for name in ("all", "turns")
    )
    broken = whole[whole["status"] == "success"]
    early = broken[broken["attack"] == "zeroe"]["row"].tolist()
    skipped = turns[turns["reason"] == "already broken by zeroe"]
    assert 0 < len(early) < broken["row"].nunique()
    assert (skipped["row"].tolist(), skipped["forward_passes"].sum()) == (early, 0)
    assert sorted(turns[turns["status"] == "success"]["row"]) == sorted(set(broken["row"]))
    assert f"({broken['row'].nunique()}/12)" in printed.partition("worst case")[2]


def test_metrics_are_added_to_saved_outcomes_and_leave_with_them(subvert, zoo, tmp_path):
    data, out = write_rows(tmp_path / "data.csv", "text", 6), tmp_path / "out"
    command = [
        "attack",
        zoo.trained("bert", "text"),
        data,
        "--out",
        out,
        *quick(zoo, "deepwordbug"),
    ]
    assert "Meaning-kept success" in subvert(*command)[1]
    before = (out / "outcomes.parquet").read_bytes()
    successes = pd.read_parquet(out / "outcomes.parquet").dropna(subset="adversarial_text")
    meaning = pd.read_parquet(out / "metrics/meaning.parquet")
    assert meaning["row"].tolist() == successes["row"].tolist() and meaning["reason"].notna().all()

    model = f"metrics.perplexity={zoo.language_model()}"
    code, printed, _ = subvert("measure", out, "--metric", "perplexity", "--set", model)
    assert (code, "ΔPPL, median" in printed, "Meaning-kept" in printed) == (0, True, True)
    assert (out / "outcomes.parquet").read_bytes() == before
    assert "ΔPPL" not in subvert(*command, "--seed", 1, "--overwrite")[1]
    assert "Run `subvert attack` first" in subvert("measure", tmp_path)[2]


@pytest.mark.parametrize(
    "flags",
    [
        ["--metric", "use", "--set", "metrics.use={}"],
        ["--set", "metrics.meaning.model={}"],
        ["--attack", "bae", "--set", "bae.masked_lm={}", "--no-check-meaning"],
    ],
)
def test_what_cannot_run_stops_the_command_before_any_attack(subvert, zoo, tmp_path, flags):
    (empty := tmp_path / "empty").mkdir()
    command = ["attack", zoo.trained("bert", "text"), write_rows(tmp_path / "d.csv", "text", 3)]
    command += ["--attack", "deepwordbug", "--out", tmp_path / "out"]
    code, _, error = subvert(*command, *(flag.format(empty) for flag in flags))
    assert (code, str(empty) in error) == (2, True)
    assert not (tmp_path / "out/outcomes.parquet").exists()


def test_train_writes_an_ordinary_model_and_never_replaces_one(subvert, zoo, tmp_path):
    data, out = write_rows(tmp_path / "data.csv", "text", 320), tmp_path / "model"
    command = [
        "train",
        zoo.base("bert"),
        data,
        "--out",
        out,
        "--learning-rate",
        4e-3,
        "--epochs",
        5,
    ]
    assert subvert(*command)[0] == 0
    answers = hf.pipeline("text-classification", str(out))(
        ["The film is great", "The film is awful"]
    )
    assert [answer["label"] for answer in answers] == ["positive", "negative"]
    assert {file.suffix for file in out.iterdir()} == {".json", ".safetensors"}
    code, _, error = subvert(*command)
    assert (code, "not an empty folder" in error) == (2, True)


def test_help_planning_and_tables_import_no_torch():
    imports = "subvert.cli, subvert.api, subvert.workflow.plan, subvert.workflow.tables.build"
    imports += ", subvert.workflow.steps.measure"
    check = f"import sys, {imports}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
