"""Store each table that a benchmark measures, with what a reader needs to measure it again."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from subvert.reporting.sheet import Sheet

FOLDER = Path("results/measurements/records")

command = ""  # that reruns the benchmark under way; the runner sets it


@dataclass(frozen=True)
class Record:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str]
    command: str
    commit: str
    processor: str
    threads: int


def store(sheet: Sheet) -> None:
    from subvert.models.hardware.runtime import processor_name

    describe = ["git", "-C", Path(__file__).parent, "describe", "--always", "--dirty=+changes"]
    record = Record(
        sheet.title,
        sheet.headings,
        sheet.rows,
        sheet.notes,
        command=command,
        commit=subprocess.run(describe, capture_output=True, text=True).stdout.strip(),
        processor=processor_name(),
        threads=int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1),
    )
    name = re.sub(r"\W+", "-", sheet.title.lower().replace("'", "")).strip("-")
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / f"{name}.json").write_text(json.dumps(asdict(record), indent=1) + "\n", "utf-8")
