"""Files as each format version wrote them, from tools/build_stored.py. Never write them anew."""

import json
import shutil

import pytest
from commands import ROOT
from saved import one_weight

from subvert.attacks.tpgd.pilot import read_pilot
from subvert.errors import InputError
from subvert.lexicon.glyphs import Glyphs
from subvert.models.checkpoints.lineage import base_model_of
from subvert.records import Status, Target
from subvert.reporting import sheet
from subvert.reporting.measured import Measured
from subvert.runner.journal import Journal
from subvert.storage import store
from subvert.tasks.reading import read_corpus
from subvert.training.checkpoints import Checkpoints
from subvert.workflow.human_eval.ratings import read_ratings
from subvert.workflow.human_eval.sheets import KEY_KIND

STORED = ROOT / "tests/stored"


def outcomes(path):
    rows = store.read_table(path, "outcomes").to_pylist()
    first = store.outcome_of(rows[0], Target(0, rows[0]["text"], rows[0]["label"]))
    return first.target.text, first.status, first.adversarial_prediction


def metric(path):
    measured = Measured.read(path.with_name("outcomes.parquet"), {"edit_distance": path})
    return len(measured.metrics["edit_distance"])


def key(path):
    item = store.read_table(path, KEY_KIND)["item"][0].as_py()
    path.with_name("rater.csv").write_text(f"item,label\n{item},good\n")
    return len(read_ratings([path.with_name("rater.csv")], path)[0])


def journal(path):
    return [o.status for o in Journal(path).start({"seed": 0}, [Target(0, "cold tea", "bad")])]


def checkpoint(path):
    learner = one_weight()
    state = Checkpoints(path.parent, {"seed": 0}).restore(learner)
    moments = learner.optimiser.state[learner.network.weight]
    return state, round(learner.network.weight.item(), 3), moments["step"].item()


READERS = {
    "outcomes.parquet": (outcomes, ("lovely soup", Status.SUCCESS, "bad")),
    "edit_distance.parquet": (metric, 1),
    "examples.parquet": (lambda p: [bool(e.tags) for e in read_corpus(str(p)).examples], [1, 1]),
    "table.parquet": (lambda p: sheet.load(p).entries[0][-3].text, "50.0%"),
    "key.parquet": (key, 1),
    "glyphs.parquet": (lambda p: Glyphs.read([p], ["a"]).vectors.sum(), 2048),
    "pilot.parquet": (read_pilot, {2: 0.75}),
    "piece_table.parquet": (
        lambda p: store.read_table(p, "piece_table").to_pylist(),
        [{"piece": 7, "logits": [0.5, -0.5]}],
    ),
    "subvert.json": (lambda p: base_model_of(str(p.parent)), "someone/base"),
    "progress.jsonl": (journal, [Status.FAILED]),
    "checkpoint.safetensors": (checkpoint, ({"steps": 1}, 1.5, 1)),
}


@pytest.fixture(params=range(1, store.FORMAT_VERSION + 1))
def folder(request, tmp_path):
    return shutil.copytree(STORED / str(request.param), tmp_path / "stored")


@pytest.mark.parametrize("name", READERS)
def test_a_stored_file_opens_and_a_newer_one_is_refused(folder, name, monkeypatch):
    read, expected = READERS[name]
    assert read(folder / name) == expected
    monkeypatch.setattr(store, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match=r"has format version \d+.*Upgrade subvert"):
        read(folder / name)


def test_a_stored_audit_gives_its_summary_again(folder, subvert):
    stored = json.loads((folder / "summary.json").read_text("utf-8"))
    (folder / "metrics").mkdir()
    (folder / "edit_distance.parquet").rename(folder / "metrics/edit_distance.parquet")
    assert subvert("measure", folder, "--metric", "words_changed")[0] == 0
    again = json.loads((folder / "summary.json").read_text("utf-8"))
    assert again.keys() >= stored.keys() and again["success"] == stored["success"]
