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
    code, project = (
        re.search(rf"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("python", "toml")
    )
    ((group, points),) = tomllib.loads(project)["project"]["entry-points"].items()
    folder = tmp_path / "site"
    (info := folder / "stutter-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stutter\nVersion: 1\n")
    lines = [f"{name} = {value}" for name, value in (points | {"lost": "nowhere:Lost"}).items()]
    (info / "entry_points.txt").write_text("\n".join([f"[{group}]", *lines]))
    (folder / "stutter.py").write_text(code)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return folder / "stutter.py"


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
        "tables": [{"name": "own", "title": "Own", "columns": ["success"], "runs": [run]}],
    }
    code, log = snakemake(tmp_path, config, *flags, fresh=True)  # each job in a new interpreter
    assert code == 0, log
    assert pd.read_parquet(tmp_path / "results/tables/own.parquet")["success_count"].item() > 0
    package.write_text(package.read_text().replace("< 0", "< -1"))
    assert "rule attack_shard" in snakemake(tmp_path, config, "--dry-run")[1]
