"""A sample of the successes as a workbook, for a person to check that the meaning survived."""

from pathlib import Path

from openpyxl import Workbook, load_workbook

from subvert import disk
from subvert.tables.audit.files import Run
from subvert.tables.readers.sheets import fill_sheet

MOST_ROWS = 100
_COLUMNS = ("row", "context", "text", "adversarial_text", "label", "adversarial_prediction")


def write_review(run: Run, path: Path) -> None:
    """It leaves out the automatic check's verdict, which would sway the reader."""
    successes = run.successes
    if successes.empty:
        return
    drawn = successes.sample(min(MOST_ROWS, len(successes)), random_state=0)
    shown = drawn[list(_COLUMNS)].dropna(axis=1, how="all").astype(str)
    book = Workbook()
    fill_sheet(book.active, [[*shown.columns, "same_meaning"], *shown.to_numpy().tolist()], 24)
    with disk.atomic_path(path) as partial:
        book.save(partial)


def is_filled_in(path: Path) -> bool:
    """Whether it may hold a person's work."""
    try:
        book = load_workbook(path)
    except Exception:
        return path.exists()
    columns = list(book.active.iter_cols(values_only=True))
    return (
        not columns
        or columns[-1][0] != "same_meaning"
        or any(cell is not None for cell in columns[-1][1:])
    )
