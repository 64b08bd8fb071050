"""Show that a change to the code's structure moves no result.

Before it: `python tests/snapshot.py save FOLDER before`. After it: the same with `after`, and then
`python tests/snapshot.py compare FOLDER before after`. Both runs attack the same tiny models.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import typer
from commands import snakemake
from hub_names import link_tiny_models
from tiny_papers import papers_config
from tiny_zoo import Zoo
from toy_files import write_rows

import subvert
from subvert.attacks.catalogue import ATTACKS

app = typer.Typer()


@app.command()
def save(folder: Path, name: str):
    """Save each attack's outcomes on each of its tasks, and the tables of a tiny workflow."""
    folder = folder.absolute()
    out, zoo = folder / name, Zoo(folder / "zoo")
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    os.environ["SUBVERT_CACHE"] = str(out / "cache")

    def model(family, task, seed=0):
        kept = folder / "models" / f"{family}-{task}-{seed}"
        if not kept.exists():
            shutil.copytree(zoo.trained(family, task, seed), kept)
        return str(kept)

    for task, family in (("text", "bert"), ("pair", "roberta"), ("tagging", "albert")):
        data = write_rows(folder / f"{task}.parquet", task, 8)
        for attack in (name for name in ATTACKS.ours if task in ATTACKS[name].tasks):
            subvert.attack(
                model(family, task),
                data,
                attack=attack,
                proxy=model(family, task, 1) if attack == "tpgd" else None,
                settings={attack: zoo.quick_settings(attack)},
                precision="float64",
                check_meaning=False,
                quiet=True,
                out=out / f"{task}-{attack}",
            )
    _save_workflow(zoo, folder, out)


def _save_workflow(zoo, folder, out):
    project = folder / "project"
    shutil.rmtree(project, ignore_errors=True)
    link_tiny_models(zoo, project)
    config = papers_config(zoo, project)
    config["stand_ins"]["columns"] = {"use_similarity": "similarity", "languagetool_errors": None}
    code, log = snakemake(project, config)
    if code:
        sys.exit(log)
    for kind in ("tables", "figures"):
        shutil.copytree(project / "results" / kind, out / kind)


@app.command()
def compare(folder: Path, before: str, after: str):
    """Exits with 1 if any outcome or table differs."""

    def contents(root):
        # Notes name the tiny models' folder, which is a digest of the tests' own code.
        pages = root.glob("tables/*.md")
        found = {path: re.sub(r"zoo/\w+", "zoo", path.read_text("utf-8")) for path in pages}
        for path in root.glob("*/*.parquet"):
            found[path] = json.loads(pd.read_parquet(path).to_json(double_precision=15))
        return {path.relative_to(root): content for path, content in found.items()}

    old, new = contents(folder / before), contents(folder / after)
    differing = sorted(str(path) for path in {*old, *new} if old.get(path) != new.get(path))
    print(f"{len(differing)} of {len(old)} files differ.", *differing, sep="\n")
    sys.exit(bool(differing or not old))


if __name__ == "__main__":
    app()
