"""The guide "Test a filter", as it is written, with its own filter and the bundled messages."""

import json
import shlex

import pytest
from commands import ROOT
from manual import blocks

GUIDE = ROOT / "docs/filters.md"
COMMANDS = [shlex.split(b)[1:] for b in blocks(GUIDE, "text") if b.startswith("subvert ")]
SMALL = {
    "attack": ["--limit", 60, "--max-queries", 12, "--no-check-meaning"],
    "noise": ["--limit", 100],
}


@pytest.mark.parametrize(
    "words",
    [pytest.param(w, marks=[pytest.mark.exhaustive] * (w[0] == "gate")) for w in COMMANDS],
    ids=lambda words: f"{words[0]}-{words[-1]}",
)
def test_commands(words, subvert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "serve.py").write_text(blocks(GUIDE, "python")[0])
    code, printed, error = subvert(*words, *SMALL.get(words[0], ()))
    assert code == 0 and "False alarms" in printed, printed + error
    if words[0] != "gate":
        name = "summary.json" if words[0] == "attack" else "noise.json"
        figures = json.loads((tmp_path / words[-1] / name).read_text())["filter"]
        assert figures["recall"]["value"] > figures["false_alarms"]["value"]
