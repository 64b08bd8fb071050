"""The attack in docs/own-attack.md, installed as a package of its own."""

import os
import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from commands import snakemake
from toy_files import write_rows

PAGE = (Path(__file__).parents[2] / "docs/own-attack.md").read_text()


@pytest.fixture
def package(tmp_path, monkeypatch):
    codes, projects = (re.findall(rf"```{k}\n(.*?)```", PAGE, re.S) for k in ("python", "toml"))
    folder, lines = tmp_path / "site", []
    (info := folder / "stutter-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stutter\nVersion: 1\n")
    for code, project in zip(codes, projects, strict=True):
        ((group, points),) = tomllib.loads(project)["project"]["entry-points"].items()
        lines += [f"[{group}]", *(f"{name} = {value}" for name, value in points.items())]
        lines.append("lost = nowhere:Lost")
        (folder / code.split()[1]).write_text(code)
    (info / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return folder / "stutter.py"


def test_the_metric_is_measured_and_shown(package, subvert, zoo, tmp_path):
    command = ["attack", zoo.trained("bert", "text"), write_rows(tmp_path / "d.csv", "text", 12)]
    assert subvert(*command, "--out", tmp_path, "--no-check-meaning")[0] == 0
    code, printed, _ = subvert("measure", tmp_path, "--set", "metrics.shouting.mark=o")
    assert code == 0 and "Added marks" in printed
    rows = pd.read_parquet(tmp_path / "outcomes.parquet").dropna(subset="adversarial_text")
    added = rows["adversarial_text"].str.count("o") - rows["text"].str.count("o")
    assert added.any()
    assert list(pd.read_parquet(tmp_path / "metrics/shouting.parquet")["value"]) == list(added)
    assert "Cannot load the metric lost" in subvert("measure", tmp_path, "--metric", "lost")[2]


def test_it_runs_from_the_command(package, subvert, zoo, tmp_path):
    command = ["attack", zoo.trained("bert", "text"), write_rows(tmp_path / "d.csv", "text", 12)]
    command += ["--out", tmp_path / "out", "--no-check-meaning", "--attack"]
    assert subvert(*command, "stutter", "--set", "stutter.most_edits=1")[0] == 0
    outcomes = pd.read_parquet(tmp_path / "out/outcomes.parquet")
    assert set(outcomes["edit_distance"].dropna()) == {1}
    assert "Unknown setting 'stutter.x'" in subvert(*command, "stutter", "--set", "stutter.x=1")[2]
    assert "Cannot load the attack lost" in subvert(*command, "lost")[2]


@pytest.mark.exhaustive
@pytest.mark.parametrize("flags", [["--no-hooks"], []], ids=str)
def test_it_runs_from_the_config_and_reruns_when_edited(package, zoo, tmp_path, flags):
    run = {"data": "toy", "victim": "given", "attack": "mine"}
    config = {
        "datasets": {
            "toy": {"task": "text", "test": write_rows(tmp_path / "d.csv", "text", 12), "rows": 12}
        },
        "models": {"given": {"checkpoint": zoo.trained("bert", "text")}},
        "attacks": {"mine": {"method": "stutter", "settings": {"most_edits": 2}}},
        "tables": [
            {"name": "own", "title": "Own", "columns": ["success", "added_marks"], "runs": [run]}
        ],
    }
    code, log = snakemake(tmp_path, config, *flags, fresh=True)  # each job in a new interpreter
    assert code == 0, log
    assert pd.read_parquet(tmp_path / "results/tables/own.parquet")["added_marks_total"].item() > 0
    package.write_text(package.read_text().replace("< 0", "< -1"))
    assert "rule attack_shard" in snakemake(tmp_path, config, "--dry-run")[1]
