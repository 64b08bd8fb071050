"""The attack in docs/own-attack.md, installed as a package of its own."""

import string
import sys

import pandas as pd
import pytest
from commands import ROOT, snakemake
from manual import install_plug_ins
from toy_files import write_rows

from subvert.errors import InputError
from subvert.metrics.catalogue import METRICS
from subvert.operations.measure import check_metric
from subvert.reporting.columns import run_columns
from subvert.settings.run import Hardware


@pytest.fixture
def package(tmp_path, monkeypatch):
    return (
        install_plug_ins(ROOT / "docs/own-attack.md", tmp_path / "site", monkeypatch) / "stutter.py"
    )


def test_the_metric_is_measured_and_shown(package, subvert, zoo, tmp_path):
    command = ["attack", zoo.trained("bert", "text"), write_rows(tmp_path / "d.csv", "text", 12)]
    assert subvert(*command, "--out", tmp_path, "--no-check-meaning")[0] == 0
    rows = pd.read_parquet(tmp_path / "outcomes.parquet").dropna(subset="adversarial_text")
    # Which letters the attack changes depends on the processor that trained the model.
    changes = (
        (mark, rows["adversarial_text"].str.count(mark) - rows["text"].str.count(mark))
        for mark in string.ascii_lowercase
    )
    mark, added = next(change for change in changes if change[1].any())
    code, printed, _ = subvert("measure", tmp_path, "--set", f"metrics.shouting.mark={mark}")
    assert code == 0 and "Added marks" in printed
    assert list(pd.read_parquet(tmp_path / "metrics/shouting.parquet")["value"]) == list(added)
    assert "Cannot load the metric lost" in subvert("measure", tmp_path, "--metric", "lost")[2]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        (
            '"mean"',
            '"average"',
            "summary 'average'. Choose from 'mean', 'median', 'success', 'share'.$",
        ),
        ('".2f"', '"d"', "style 'd'. Give a format for a float"),
        ("columns = ", "column = ", "has no `columns`"),
        ('"added_marks": ', "", "Shouting.columns must be a dict of MetricColumn"),
        ("(Metric)", "", "must name a subclass of subvert.metrics.base.Metric"),
        ('row["text"]', 'row["txt"]', r"shouting raised KeyError at .*shouting.py:\d+: 'txt'"),
        ("in successes", "in successes * 2", "gave 2 values for 1 successes. Return one for each"),
        ("return [", "[", "must return a list with a number or None"),
        ("return [", 'return ["a"] or [', "must return a list with a number or None"),
        ("return [", 'import pyarrow; return pyarrow.table({"x": [1]}) or [', "column 'value'"),
        ('"mean")}', '"success")}; measure = lambda *_: [0.5]\nclass Rest:', "needs 0 or 1"),
    ],
)
def test_a_mistake_in_the_metric_is_named(package, request, right, wrong, message):
    module = package.with_name("shouting.py")
    module.write_text(module.read_text().replace(right, wrong))
    sys.modules.pop("shouting", None)
    request.addfinalizer(lambda: sys.modules.pop("shouting", None))
    with pytest.raises(InputError, match=message):
        check_metric("shouting", METRICS["shouting"].Settings(), Hardware())
    assert "success" in run_columns()  # reports that do not ask for it go on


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
