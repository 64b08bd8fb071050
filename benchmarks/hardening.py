"""What `subvert harden` gains and costs, on test rows that no choice of its design has used."""

import json
import random
import shutil
import string
import sys
import time
from pathlib import Path

import harness
import pandas as pd
from filters import spam_minilm

from subvert.lexicon.known_words import KnownWords
from subvert.lexicon.vocabulary import Vocabulary
from subvert.models.helper_models.names import MINILM

FRONT_END = ("--defence", "vocabulary")
WEIGHTS_ALONE = "DistilBERT with weights alone"
HEADINGS = ("Figure", "Model", "Rate", "Change, in points")


def folder_of(title: str) -> Path:
    return harness.OUT / "models" / "-".join(title.lower().split())


def harden(title: str, model: object, train: Path, test: Path, *flags: object) -> None:
    """Run the command, and report the table that it writes."""
    out = folder_of(title)
    if (out / "config.json").exists():
        shutil.rmtree(out)
    command = [sys.executable, "-m", "subvert", "harden", model, train, "--test", test, *flags]
    usage = harness.run([*command, "--out", out])
    lines = (out / "hardening/summary.md").read_text("utf-8").replace("\\", "").splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines if line.startswith("|")][2:]
    rows = [[*row, ""][:4] for row in rows]
    note = json.loads((out / "subvert.json").read_text("utf-8"))
    harness.report(
        title,
        HEADINGS,
        [row for row in rows if "under attack" not in row[0]],
        f"It trained on {note['rows_trained_on']:,} rows, and the new model has "
        f"{note['trained_share']:.0%} of the trained weights. With judging, the run took "
        f"{usage.seconds / 60:.0f} processor minutes and {usage.peak_mb / 1024:.1f} GB.",
    )


def on_sst2(title: str, data: Path, *flags: object) -> None:
    test = harness.OUT / "unspent.parquet"
    test.parent.mkdir(parents=True, exist_ok=True)
    harness.split_test(data)[1].to_parquet(test, index=False)
    harden(title, harness.SST2_VICTIM, data / "sst2/train.parquet", test, *flags)


def front_end(data: Path, limit: int = 300) -> None:
    on_sst2("DistilBERT with the front end", data, *FRONT_END, "--limit", limit)


def weights(data: Path, limit: int = 100, epochs: float = 1) -> None:
    flags = ["--epochs", epochs, "--limit", limit, "--verify", "screen"]
    on_sst2(WEIGHTS_ALONE, data, *flags)


def with_weights_alone(data: Path) -> Path:
    """Give the model that `weights` makes, and make it if that has not been run."""
    if not (folder_of(WEIGHTS_ALONE) / "config.json").exists():
        weights(data)
    return folder_of(WEIGHTS_ALONE)


def quick(data: Path, minutes: float = 10) -> None:
    on_sst2("A short run with the front end", data, *FRONT_END, "--minutes", minutes)
    on_sst2("A short run with weights alone", data, "--minutes", minutes)


def news(data: Path, limit: int = 60) -> None:
    train, test = data / "ag_news/train.parquet", data / "ag_news/test.parquet"
    model = harness.trained("ag-news-minilm", MINILM, train, 1000)
    flags = [*FRONT_END, "--limit", limit, "--epochs", 0.25]
    harden("MiniLM on AG News with the front end", model, train, test, *flags)


def spam(data: Path, limit: int = 200) -> None:
    train, test = data / "sms/train.parquet", data / "sms/test.parquet"
    model = spam_minilm(data)
    flags = [*FRONT_END, "--positive", "spam", "--limit", limit, "--epochs", 0.5]
    harden("MiniLM on spam with the front end", model, train, test, *flags)


def reading(data: Path) -> None:
    """Time the front end on sentences, and on hostile texts of two lengths."""
    train, test = (pd.read_parquet(data / f"sst2/{s}.parquet")["text"] for s in ("train", "test"))
    read, rng = Vocabulary(KnownWords.learn(train)), random.Random(0)
    read("a lovley film")  # builds its index

    def microseconds(*texts: str) -> float:
        started = time.process_time()
        for text in texts:
            read(text)
        return 1e6 * (time.process_time() - started)

    alphabets = {
        "Random words": string.ascii_lowercase + "    ",
        "Spaced letters": [f"{letter} " for letter in string.ascii_lowercase],
        "A list of digits": [f",{digit}" for digit in string.digits],
        "One endless word": string.ascii_lowercase + string.digits,
        "Marks and look-alikes": "a\u0301\u200b\u043e\uff46 ",
    }
    rows = []
    for name, alphabet in alphabets.items():
        texts = ["".join(rng.choices(alphabet, k=size)) + "end" for size in (10_000, 1_000_000)]
        rows.append([name, *(f"{microseconds(text) / len(text):.2f}" for text in texts)])
    harness.report(
        "The front end's microseconds for a character",
        ["Hostile text", "10,000 symbols", "A million"],
        rows,
        f"A test sentence of SST-2 takes {microseconds(*test) / len(test):.0f} microseconds.",
    )
