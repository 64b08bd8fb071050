"""`subvert noise --kind keyboard` beside nlpaug's keyboard typos and a plain pipeline."""

import json
import subprocess
import sys
import time
from pathlib import Path

import harness
import transformers
import typer

import subvert
from subvert.reporting.change import Change
from subvert.reporting.noise_loss import is_right
from subvert.reporting.rates import percent

ENVIRONMENT = Path(".venv-nlpaug")


def nlpaug_typos(texts: list[str], rate: float) -> tuple[list[str], float]:
    """With the seconds that they took."""
    python = ENVIRONMENT / "bin/python"
    if not ENVIRONMENT.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "nlpaug==1.1.11"], check=True)
    command = [python, Path(__file__).with_name("nlpaug_side.py")]
    return json.loads(subprocess.check_output(command, input=json.dumps([rate, texts]).encode()))


def main(data: Path, rows: int = 500, draws: int = 3, rate: float = 0.1) -> None:
    """DATA is a folder with sst2/test.parquet."""
    source, given = data / "sst2/test.parquet", {"kind": "keyboard", "rate": rate, "quiet": True}
    subvert.noise(harness.SST2_VICTIM, source, limit=1, **given)  # so that neither times imports
    started = time.perf_counter()
    ours = subvert.noise(harness.SST2_VICTIM, source, limit=rows, draws=draws, **given).answers
    seconds = {"subvert": time.perf_counter() - started}

    noisy, drawing = nlpaug_typos(list(ours["text"]), rate)
    started = time.perf_counter()
    pipeline = transformers.pipeline("text-classification", harness.SST2_VICTIM, batch_size=32)
    texts = sorted({*ours["text"], *noisy}, key=len)  # each once, and with little padding
    said = {text: answer["label"] for text, answer in zip(texts, pipeline(texts), strict=True)}
    seconds["nlpaug"] = drawing + time.perf_counter() - started
    theirs = ours.assign(noisy_text=noisy, noisy_prediction=[said[text] for text in noisy])

    table = []
    for name, own in {"subvert": ours, "nlpaug": theirs}.items():
        pairs = zip(own["text"].str.split(), own["noisy_text"].str.split(), strict=True)
        changed = [a != b for pair in pairs for a, b in zip(*pair, strict=True)]
        loss = Change.between(is_right(own), is_right(own, "prediction"), own["row"])
        table.append([name, percent(sum(changed) / len(changed)), loss.points])
        table[-1].append(f"{seconds[name]:.1f}")
    gap = Change.between(is_right(ours), is_right(theirs), ours["row"]).points
    notes = [f"subvert's loss less nlpaug's: {gap}. nlpaug drew its typos in {drawing:.2f} s."]
    harness.report("Keyboard typos", ["Tool", "Words changed", "Loss", "Seconds"], table, *notes)


if __name__ == "__main__":
    typer.run(main)
