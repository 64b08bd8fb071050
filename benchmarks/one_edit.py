"""How near the search and the screen come to the true accuracy under one edit, and their cost."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import families
import filters
import hardening
import harness
import numpy as np
import pandas as pd
import typer

from subvert.reporting.one_edit import SCREEN_MISSES, product
from subvert.reporting.rates import Rate

STORED = harness.OUT / "one-edit"
ROWS, LONGEST = 60, 42  # characters, since the exact check grows with their square
ONE_EDIT = ("--max-edits", 1, "--no-noise")
UNVERIFIED = (*ONE_EDIT, "--verify", "none")
EXACT = ("--attack", "exhaustive")
SCREEN = (*EXACT, "--set", "exhaustive.screen=true")
STAGES = {"scalpel": (), "screen": SCREEN, "exact": EXACT}


class Model(StrEnum):
    PUBLIC = "DistilBERT"
    HARDENED = "Hardened DistilBERT"
    DEEP = "ModernBERT"

    def victim(self, data: Path) -> object:
        if self is Model.DEEP:
            return families.victim(families.BASES[0], data)
        return hardening.with_weights_alone(data) if self is Model.HARDENED else harness.SST2_VICTIM

    @property
    def file(self) -> Path:
        return STORED / f"{self.name.lower()}.parquet"


def survivors(
    name: str, model: object, rows: pd.DataFrame, *flags: object, **environment: str
) -> tuple[pd.DataFrame, harness.Result]:
    """Attack the rows. Return those that hold, and the attack's result."""
    STORED.mkdir(parents=True, exist_ok=True)
    rows.to_parquet(file := STORED / f"{name}-rows.parquet", index=False)
    result = harness.attack(f"one-edit/{name}", model, file, *flags, **environment)
    return rows.iloc[result.outcomes.query("status == 'failed'")["row"]], result


def truth(
    data: Path,
    model: Annotated[list[Model] | None, typer.Option(help="Measure only this again.")] = None,
) -> None:
    """Run scalpel, the screen on what it leaves, and the exact check on what that leaves.

    The exact check takes by far the longest, so each text's result is stored and used again.
    """
    for each in model or Model:
        _measure(each, data, harness.short_rows(data, ROWS, LONGEST))
    table = []
    for each in (each for each in Model if each.file.exists()):
        stored = pd.read_parquet(each.file)
        counts = (str(stored[column].sum()) for column in ("clean", *STAGES))
        table.append([str(each), str(len(stored)), *counts])
    headings = ["Model", "Rows", "Right when clean", "Left by scalpel", "By the screen", "Truth"]
    note = (
        f"The rows are SST-2 test sentences of at most {LONGEST} characters. The screen runs on "
        "what scalpel leaves, and the exact check on what the screen leaves."
    )
    harness.report("Accuracy under one edit", headings, table, note)


def _measure(model: Model, data: Path, rows: pd.DataFrame) -> None:
    earlier = pd.read_parquet(model.file) if model.file.exists() else rows[:0].assign(exact=False)
    known, victim = earlier.set_index("text")["exact"], model.victim(data)
    left, held = rows, {}
    for stage, flags in STAGES.items():
        is_known = left["text"].isin(known.index) & (stage == "exact")
        kept = left[is_known & left["text"].map(known).eq(True)]
        if len(left := left[~is_known]):
            name = f"{model.name.lower()}-{stage}"
            left, result = survivors(name, victim, left, *UNVERIFIED, *flags)
            held.setdefault("clean", np.isin(range(len(rows)), result.attacked["row"]))
            print(f"{model}, {stage}: {result.passes.mean():.0f} passes a text", flush=True)
        held[stage] = rows.index.isin([*kept.index, *left.index])
    rows.assign(**held).to_parquet(model.file, index=False)


def speed(
    data: Path,
    checkout: Annotated[Path | None, typer.Option(help="Time its exact check instead.")] = None,
    count: int = 3,
    shortest: int = 90,
    longest: int = 120,
) -> None:
    """Time the screen on survivors of an ordinary length, beside the exact check."""
    model, left = harness.SST2_VICTIM, harness.split_test(data)[1]
    left = left[left["text"].str.len().between(shortest, longest)].head(5 * count)
    left, _ = survivors("speed-scalpel", model, left, *UNVERIFIED)
    left, _ = survivors("speed-survivors", model, left.head(count + 1), *UNVERIFIED, *SCREEN)
    left, table = left.head(count), []
    other = {"PYTHONPATH": str(checkout / "src")} if checkout else {}
    checks = {"Screen": (SCREEN, {}), "Checkout" if checkout else "Exact": (EXACT, other)}
    for name, (flags, environment) in checks.items():
        # One query a text shows what the command costs without the check.
        start_up, whole = (
            survivors(f"speed-{name}", model, left, *ONE_EDIT, *flags, *cap, **environment)[1]
            for cap in (("--max-queries", 1), ())
        )
        seconds = (whole.seconds - start_up.seconds) / len(left)
        table.append([name, f"{whole.passes.mean():,.0f}", f"{seconds:.1f}"])
    note = (
        f"Survivors of DistilBERT that were timed: {len(left)}. Their mean length is "
        f"{left['text'].str.len().mean():.0f} characters."
    )
    harness.report("Verifying a survivor", ["Check", "Passes", "Processor seconds"], table, note)


def realistic(
    data: Path,
    checkout: Annotated[Path | None, typer.Option(help="Time its audit too.")] = None,
    rows: int = 200,
) -> None:
    """Time the README's audit from an empty cache, beside the same one with no verification."""
    audit = ("--preset", "realistic", "--limit", rows)
    runs = {"Verified": ((), {}), "Not verified": (("--verify", "none"), {})}
    if checkout:
        runs["Checkout"] = ((), {"PYTHONPATH": str(checkout / "src")})
    table = []
    for name, (flags, environment) in runs.items():
        with harness.empty_cache():
            file = data / "sst2/test.parquet"
            result = harness.attack(
                "realistic", harness.SST2_VICTIM, file, *audit, *flags, **environment
            )
        left = (result.outcomes["status"] == "failed").sum()
        table.append(
            [name, f"{left}/{rows}", f"{result.passes.mean():.0f}", f"{result.seconds:.0f}"]
        )
    note = "Each run attacks DistilBERT with the realistic preset, and has no meaning check."
    harness.report("The realistic audit", ["Audit", "Survivors", "Work", "Seconds"], table, note)


def memory(data: Path, rows: int = 10) -> None:
    """Measure a verified audit's peak memory, on ten times the rows and on a full window."""
    model, messages = filters.spam_minilm(data), pd.read_parquet(data / "sms/test.parquet")
    reviews = pd.read_parquet(data / "imdb/test.parquet", columns=["text"])
    runs = {
        f"{rows} messages": messages.head(rows),
        f"{10 * rows} messages": messages.head(10 * rows),
        "2 texts of over 512 pieces": reviews[reviews["text"].str.len().between(2600, 3000)][:2],
    }
    table = []
    for number, (name, chosen) in enumerate(runs.items()):
        _, result = survivors(f"memory-{number}", model, chosen, *ONE_EDIT)
        verified = result.outcomes["verified"].count()
        table.append([name, str(verified), f"{result.peak_mb:,.0f}"])
    note = "Each run attacks a MiniLM spam filter with one edit, and has no meaning check."
    harness.report("Memory under one edit", ["Rows", "Verified", "Peak MB"], table, note)


def coverage(draws: int = 2000) -> None:
    """Draw audits from each stored result, and count how often the interval holds its truth."""
    sizes, rng, table = ((60, 6), (200, 6), (200, 30), (1000, 1000)), np.random.default_rng(0), []
    for model in (each for each in Model if each.file.exists()):
        left, screened, exact = pd.read_parquet(model.file)[list(STAGES)].to_numpy().T
        table.append([str(model)])
        for rows, checked in sizes:
            holds = 0
            for _ in range(draws):
                drawn = rng.integers(len(left), size=rows)
                low, high = _interval(left[drawn], screened[drawn], checked)
                holds += low <= exact.mean() <= high
            table[-1].append(f"{holds / draws:.1%}")
    headings = [f"{rows:,} rows, {'all' if n == rows else n} verified" for rows, n in sizes]
    note = f"Each cell is the share of {draws:,} simulated audits whose interval holds the truth."
    harness.report("The interval under one edit", ["Model", *headings], table, note)


def _interval(left: np.ndarray, screened: np.ndarray, checked: int) -> tuple[float, float]:
    sample = screened[left][:checked]
    held = Rate(int(sample.sum()), len(sample))
    if len(sample) == left.sum():
        low, high = Rate(held.count, len(left)).interval
    else:
        _, low, high = product(Rate(int(left.sum()), len(left)), held)
    return low * (1 - SCREEN_MISSES), high
