"""What each of hardening's settings gains and costs, one at a time, on validation rows."""

import shutil
import time
from pathlib import Path
from typing import Annotated, Any

import harness
import pandas as pd
import typer

import subvert
from subvert.models.names import MINILM

PLAIN = {"loss": "kl", "average_weights": False, "hold_states": 0, "training_noise": 0}
LEVERS: dict[str, dict[str, Any]] = {
    "plain": {},
    "labels": {"loss": "labels"},
    "robustness-1": {"robustness": 1},
    "robustness-8": {"robustness": 8},
    "one-edit": {"training_edits": 1},
    "four-edits": {"training_edits": 4},
    "average": {"average_weights": True},
    "states": {"hold_states": 3},
    "noise": {"training_noise": 0.15},
    "no-real-words": {"train_on_real_words": False},
    "epochs": {},  # three times as many
    "unlabelled": {},  # as many more rows
    "rounds": {},  # the same rows by the other method
}


def review_sentences(data: Path) -> list[str]:
    """Of IMDB, in lower case and of a sentence's length, as SST-2's are."""
    texts = pd.read_parquet(data / "imdb/train.parquet")["text"].str.replace("<br />", " ")
    sentences = texts.str.lower().str.split(r"(?<=[.!?])\s+", regex=True).explode()
    return sentences[sentences.str.split().str.len().between(6, 35)].tolist()


def main(
    data: Path,
    lever: Annotated[list[str] | None, typer.Option(help="Only these.")] = None,
    victim: Annotated[str | None, typer.Option(help="Default: MiniLM, trained here.")] = None,
    rows: int = 4000,
    validation_rows: int = 200,
) -> None:
    """DATA is a folder with sst2/train.parquet and imdb/train.parquet. No test row is read."""
    folder, whole = harness.OUT / "levers", pd.read_parquet(data / "sst2/train.parquet")
    folder.mkdir(parents=True, exist_ok=True)
    shuffled, train = whole.sample(frac=1, random_state=0), folder / "train.parquet"
    shuffled[validation_rows:][:rows].to_parquet(train)
    model = victim or harness.trained(f"levers-{rows}", MINILM, train, rows)
    table = []
    for name in lever or LEVERS:
        plan = PLAIN | {"epochs": 3 if name == "epochs" else 1} | LEVERS[name]
        shutil.rmtree(folder / name, ignore_errors=True)
        started = time.process_time()
        result = subvert.harden(
            model,
            train,
            test=shuffled[:validation_rows],
            unlabelled=review_sentences(data) if name == "unlabelled" else None,
            training={"rounds": 5, "rows_per_round": rows // 5} if name == "rounds" else plan,
            **{"out": folder / name, "limit": validation_rows, "quiet": True},
        )
        seconds = f"{time.process_time() - started:.0f}"
        for shown, key in [("none", "before")] * (not table) + [(name, "after")]:
            own = result.plain()["models"][key]
            figures = [own["clean_accuracy"]["value"], own["accuracy_under_noise"]]
            figures += [own[f"accuracy_under_{k}"]["value"] for k in ("attack", "two_edits")]
            table.append([shown, *(f"{f:.1%}" for f in figures), seconds * (key == "after")])
    headings = ["Lever", "Clean", "Noise", "One edit", "Two edits", "Processor seconds"]
    harness.report("Hardening's levers", headings, table, "The seconds include judging.")


if __name__ == "__main__":
    typer.run(main)
