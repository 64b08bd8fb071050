"""What each of hardening's settings gains and costs, one at a time, on validation rows."""

import shutil
import time
from pathlib import Path
from typing import Annotated, Any

import harness
import pandas as pd
import typer

import subvert
from subvert.models.helper_models.names import MINILM
from subvert.reporting.noise_loss import is_right

PLAIN = {"loss": "kl", "robustness": 1, "training_edits": 2, "train_on_real_words": True}
PLAIN |= {"average_weights": False, "hold_states": 0, "training_noise": 0, "epochs": 1}
LEVERS: dict[str, dict[str, Any]] = {
    "plain": {},
    "labels": {"loss": "labels"},
    "labels-3": {"loss": "labels", "robustness": 3},
    "robustness-3": {"robustness": 3},
    "one-edit": {"training_edits": 1},
    "four-edits": {"training_edits": 4},
    "average": {"average_weights": True},
    "states": {"hold_states": 1},
    "noise": {"training_noise": 0.15},
    "no-real-words": {"train_on_real_words": False},
    "epochs": {"epochs": 2},
    "unlabelled": {},  # as many more rows
    "rounds": {},  # the same rows by the other method
}


def review_sentences(data: Path) -> list[str]:
    """Of IMDB, in lower case and of a sentence's length, as SST-2's are."""
    texts = pd.read_parquet(data / "imdb/train.parquet")["text"].str.replace("<br />", " ")
    sentences = texts.str.lower().str.split(r"(?<=[.!?])\s+", regex=True).explode()
    return sentences[sentences.str.split().str.len().between(6, 35)].tolist()


def accuracies(model: str | Path, rows: pd.DataFrame, out: Path) -> list[str]:
    """Clean, under everyday noise, and under one edit."""
    given = {
        "max_edits": 1,
        "verify": "none",
        "check_meaning": False,
        "overwrite": True,
        "quiet": True,
    }
    audit = subvert.attack(model, rows, out=out, **given)
    figures = (audit.clean_accuracy.value, is_right(audit.noise).mean())
    return [f"{figure:.1%}" for figure in (*figures, audit.accuracy_under_attack.value)]


def main(
    data: Path,
    lever: Annotated[list[str] | None, typer.Option(help="Only these.")] = None,
    victim: Annotated[str | None, typer.Option(help="Default: MiniLM, trained here.")] = None,
    rows: int = 2000,
    validation_rows: int = 400,
) -> None:
    """DATA is a folder with sst2/{train,test}.parquet and imdb/train.parquet.

    A given victim has learned the training rows, so the spent test rows validate it.
    """
    folder, whole = harness.OUT / "levers", pd.read_parquet(data / "sst2/train.parquet")
    folder.mkdir(parents=True, exist_ok=True)
    shuffled, train = whole.sample(frac=1, random_state=0), folder / "train.parquet"
    shuffled[validation_rows:][:rows].to_parquet(train)
    model = victim or harness.trained(f"levers-{rows}", MINILM, train, rows)
    held_out = harness.split_test(data)[0] if victim else shuffled
    validation, table = held_out[:validation_rows], []
    for name in lever or ["none", *LEVERS]:
        judged, started = model, time.process_time()
        if name != "none":
            plan = PLAIN | LEVERS[name]
            if name == "rounds":
                plan = {"rounds": 5, "rows_per_round": rows // 5}
            shutil.rmtree(judged := folder / name, ignore_errors=True)
            subvert.harden(
                model,
                train,
                test=validation,
                unlabelled=review_sentences(data) if name == "unlabelled" else None,
                training=plan | {"max_clean_loss": 1},  # a blend would hide what the lever does
                verify="none",
                **{"out": judged, "limit": 1, "quiet": True},  # so that the time is training's
            )
        seconds = time.process_time() - started
        table.append([name, *accuracies(judged, validation, folder / f"{name}-audit")])
        table[-1].append(f"{seconds:.0f}")
    headings = ["Lever", "Clean", "Noise", "One edit", "Processor seconds"]
    harness.report("Hardening's levers", headings, table)


if __name__ == "__main__":
    typer.run(main)
