"""Store each measured table with what a reader needs to measure it again, and show it in the docs.

A page shows a record between the lines `<!-- record: NAME -->` and `<!-- end -->`. Run as a script,
this publishes each new record that a page shows, and writes those pages again.
"""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from subvert.reporting.markdown import markdown
from subvert.reporting.sheet import Sheet

ROOT = Path(__file__).parents[1]
MEASURED = Path("results/measurements/records")
PUBLISHED = ROOT / "benchmarks/records"
SHOWN = re.compile(r"^<!-- record: (\S+) -->\n.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)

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

    @classmethod
    def published(cls, name: str) -> "Record":
        return cls(**json.loads((PUBLISHED / f"{name}.json").read_text("utf-8")))

    def markdown(self) -> str:
        """Give the table, its notes and its command. The page has its own headings."""
        is_text = (
            any(re.match(r"[A-Za-z]{4}", cell) for cell in column) for column in self.columns
        )
        text_columns = max(1, [*is_text, False].index(False))
        sheet = Sheet(self.title, self.headings, self.rows, text_columns, self.notes)
        threads = "one thread" if self.threads == 1 else f"{self.threads} threads"
        source = f"<sub>`{self.command}`, on {threads} of {self.processor}.</sub>"
        return markdown(sheet).partition("\n\n")[2] + "\n" + source

    @property
    def columns(self) -> list[tuple[str, ...]]:
        return list(zip(*self.rows, strict=True))


def store(sheet: Sheet) -> None:
    from subvert.models.hardware.runtime import processor_name

    record = Record(
        sheet.title,
        sheet.headings,
        sheet.rows,
        sheet.notes,
        command=command,
        commit=_commit(),
        processor=processor_name(),
        threads=int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1),
    )
    name = re.sub(r"\W+", "-", sheet.title.lower().replace("'", "")).strip("-")
    MEASURED.mkdir(parents=True, exist_ok=True)
    (MEASURED / f"{name}.json").write_text(json.dumps(asdict(record), indent=1) + "\n", "utf-8")


def _commit() -> str:
    """Name the checkout's commit. A GPU node may have a copy of the files, and no git."""
    describe = ["git", "-C", ROOT, "describe", "--always", "--dirty=+changes"]
    if not shutil.which("git"):
        return ""
    return subprocess.run(describe, capture_output=True, text=True).stdout.strip()


def pages() -> dict[Path, str]:
    """Read each page that shows a record."""
    paths = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return {path: text for path in paths if SHOWN.search(text := path.read_text("utf-8"))}


def with_records(page: str) -> str:
    def shown(match: re.Match[str]) -> str:
        table = Record.published(match[1]).markdown()
        return f"<!-- record: {match[1]} -->\n\n{table}\n\n<!-- end -->"

    return SHOWN.sub(shown, page)


def publish() -> None:
    PUBLISHED.mkdir(exist_ok=True)
    for path, page in pages().items():
        for name in SHOWN.findall(page):
            if (measured := MEASURED / f"{name}.json").exists():
                shutil.move(measured, PUBLISHED / measured.name)
        path.write_text(with_records(page), "utf-8")


if __name__ == "__main__":
    publish()
