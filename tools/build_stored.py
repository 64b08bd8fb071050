"""Write a small file of each stored kind to tests/stored/VERSION. Run it once for a new version."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

import subvert
from subvert.attacks.tpgd.pilot import write_pilot
from subvert.lexicon.glyphs import WIDTH, Glyphs
from subvert.lexicon.settings import GlyphSettings
from subvert.models.checkpoints.lineage import write_lineage
from subvert.records import Outcome, Status, Target
from subvert.runner.journal import Journal
from subvert.storage import store
from subvert.tasks.reading import read_corpus
from subvert.training.checkpoints import Checkpoints
from subvert.workflow.human_eval.sheets import write_sheets
from subvert.workflow.steps.data import write_rows
from subvert.workflow.tables.build import build_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from saved import job, one_weight

OUT = Path(f"tests/stored/{store.FORMAT_VERSION}")
ROWS = [{"text": "lovely soup", "label": "good"}, {"text": "cold tea", "label": "bad"}]


def lovely(texts: list[str]) -> list[str]:
    return ["good" if "lovely" in text else "bad" for text in texts]


OUT.mkdir(parents=True)
with tempfile.TemporaryDirectory() as scratch:
    audit = Path(scratch, "audit")
    subvert.attack(lovely, ROWS, out=audit, metric="edit_distance", check_meaning=False)
    for name in ("outcomes.parquet", "summary.json", "metrics/edit_distance.parquet"):
        shutil.copy(audit / name, OUT)
    run = {"data": "toy", "victim": "lovely", "attack": "zeroe", "proxy": None, "source": "zeroe"}
    run |= {"outcomes": str(OUT / "outcomes.parquet"), "metrics": {}}
    texts = (Path(scratch, name) for name in ("md", "tex"))
    build_table(job([run], ["success"]), OUT / "table.parquet", *texts)
    sheets = job([run], questions=["label"], raters=1, texts=1)
    write_sheets(sheets, Path(scratch, "sheets"), OUT / "key.parquet")
rows = read_corpus("sample:snips/test").sample(2, seed=0)
write_rows(rows, rows.examples, OUT / "examples.parquet")
Glyphs(["a"], np.ones((1, WIDTH), np.float32)).write(OUT / "glyphs.parquet", GlyphSettings())
write_pilot(OUT / "pilot.parquet", {2: 0.75})
logits = pa.array([[0.5, -0.5]], pa.list_(pa.float32(), 2))
store.write_table(
    OUT / "piece_table.parquet", pa.table({"piece": [7], "logits": logits}), "piece_table"
)
write_lineage(OUT, "someone/base", {})
journal, target = Journal(OUT / "progress.jsonl"), Target(0, "cold tea", "bad")
journal.start({"seed": 0}, [target])
list(journal.keep([Outcome(target, "zeroe", Status.FAILED, prediction="bad")]))
learner = one_weight()
learner.network.weight.grad = torch.ones(1, 1)
learner.optimiser.step()
Checkpoints(OUT, {"seed": 0}).save(learner, {"steps": 1})
