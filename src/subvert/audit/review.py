"""Write a sample of the successes as a workbook, for a person to check that the meaning survived.

A workbook that anyone has changed in any way is never replaced or deleted.
"""

import io
import re
from collections import Counter
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from openpyxl import Workbook, load_workbook

from subvert.audit.files import Run
from subvert.reporting.workbooks import fill_sheet
from subvert.storage import disk
from subvert.storage.frames import with_whole_texts

MAX_ROWS = 100
_COLUMNS = ("row", "context", "text", "adversarial_text", "label", "adversarial_prediction")
_DATES = re.compile(rb"<dcterms:(created|modified).*?</dcterms:\1>")


def write_review(run: Run, usual_path: Path) -> list[str]:
    """Write the workbook at `usual_path` or the next free name, unless it exists already.

    Return a caveat if workbooks of other runs lie beside it.
    """
    others, workbook = _reviews_at(usual_path), _workbook(run)
    ours = None
    if workbook is not None:
        wanted = _sample_in(io.BytesIO(workbook))
        ours = next((path for path in others if _sample_in(path) == wanted), None)
        if ours is None:
            ours = next(path for path in disk.numbered(usual_path) if not path.exists())
            with disk.atomic_path(ours) as partial:
                partial.write_bytes(workbook)
    if ours == usual_path or not (stale := [path.name for path in others if path != ours]):
        return []
    note = f"This run's sample is in {ours.name}." if ours else "This run has no success to review."
    return [f"Kept as found, and not this run's sample: {', '.join(stale)}. {note}"]


def remove_untouched_review(run: Run, usual: Path) -> None:
    """Delete this run's workbook if it is exactly as it was written."""
    if book := _workbook(run):
        written = _parts_of(io.BytesIO(book))
        for path in _reviews_at(usual):
            if _parts_of(path) == written:
                path.unlink()


def _reviews_at(usual: Path) -> list[Path]:
    paths = sorted(usual.parent.glob(f"{usual.stem}*{usual.suffix}"), key=lambda path: path.stem)
    return [path for path in paths if re.fullmatch(rf"{usual.stem}(-\d+)?", path.stem)]


def _workbook(run: Run) -> bytes | None:
    """Build the workbook. It leaves out the meaning check's verdict, which would sway a reader."""
    successes = run.successes
    if successes.empty:
        return None
    drawn = with_whole_texts(successes.sample(min(MAX_ROWS, len(successes)), random_state=0))
    shown = drawn[list(_COLUMNS)].dropna(axis=1, how="all").fillna("").astype(str)
    book, saved = Workbook(), io.BytesIO()
    fill_sheet(book.active, [[*shown.columns, "same_meaning"], *shown.to_numpy().tolist()], 24)
    book.save(saved)
    return saved.getvalue()


def _parts_of(workbook: Path | IO[bytes]) -> dict[str, bytes] | None:
    """Read the files inside a workbook, without the time at which it was written."""
    try:
        with ZipFile(workbook) as archive:
            return {name: _DATES.sub(b"", archive.read(name)) for name in archive.namelist()}
    except (OSError, BadZipFile):
        return None


def _sample_in(workbook: Path | IO[bytes]) -> Counter[tuple[str, ...]] | None:
    """Read the rows under review, ignoring their order and any columns that were added."""
    try:
        header, *rows = load_workbook(workbook).worksheets[0].values
    except Exception:  # it may be any file at all
        return None
    places = [header.index(name) for name in _COLUMNS if name in header]
    shown = (tuple("" if row[p] is None else str(row[p]) for p in places) for row in rows)
    return Counter(filter(any, shown))
