"""Write a workbook for each rater, and apart from them the key."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from openpyxl import Workbook
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from subvert.reporting.workbooks import fill_sheet
from subvert.storage import disk, store
from subvert.storage.cache import digest
from subvert.workflow.human_eval.items import KEY_SCHEMA, draw_items
from subvert.workflow.tables.grid import TableJob

KEY_KIND = "rating key"
FLUENCY_SCALE = range(1, 6)
_INTRODUCTION = (
    "Work alone, and do not search for the texts. A program has changed some of them.",
    "On the sheet Texts, fill in these columns of every row:",
)
_QUESTIONS = {
    "label": (
        "label: the one that fits best, from the list for the row's data on the sheet Labels. If "
        "the row has an entity, label that part of the text (O if it is none). If it has a "
        "context, label how the two texts relate."
    ),
    "corrected_text": (
        "corrected_text: if any word is misspelled, copy the whole text and mend it. Write ? in "
        "place of a wrong word that you cannot mend. Leave the cell empty if all is well."
    ),
    "fluency": "fluency: the text's grammar and fluency, from 1 (unreadable) to 5 (flawless).",
}
_CLOSING = (
    "Do not change the column item. Return this file as .xlsx, or the sheet Texts as UTF-8 CSV."
)


def write_sheets(job: TableJob, folder: Path, key: Path) -> None:
    items, labels = draw_items(job)
    questions = list(dict.fromkeys(["label", *job["questions"]]))
    instructions = [*_INTRODUCTION, *(_QUESTIONS[question] for question in questions), _CLOSING]
    disk.write_text(folder / "instructions.txt", "\n\n".join(instructions) + "\n")
    for earlier in folder.glob("rater-*.xlsx"):  # there may have been more raters
        if earlier.stem.removeprefix("rater-").isdigit():
            earlier.unlink()
    for rater in range(1, job["raters"] + 1):
        shuffled = sorted(items, key=lambda item: digest(job["seed"], rater, item["item"]))
        with disk.atomic_path(folder / f"rater-{rater}.xlsx") as partial:
            _workbook(shuffled, questions, labels, instructions).save(partial)
    table = pa.Table.from_pylist(items, KEY_SCHEMA)
    store.write_table(key, table, KEY_KIND, {"labels": labels, "questions": questions})
    print(f"{len(items)} texts for each of {job['raters']} raters")


def _workbook(
    items: Sequence[Mapping[str, Any]],
    questions: Sequence[str],
    labels: Mapping[str, Sequence[str]],
    instructions: Sequence[str],
) -> Workbook:
    book = Workbook()
    book.remove(book.active)
    fill_sheet(
        book.create_sheet("Instructions"), [["Instructions"], *([p] for p in instructions)], 110
    )
    shown = [k for k in ("item", "data", "context", "text", "entity") if any(i[k] for i in items)]
    texts = book.create_sheet("Texts")
    rows = [[*(item[key] for key in shown), *[None] * len(questions)] for item in items]
    fill_sheet(texts, [[*shown, *questions], *rows], 14)
    texts.freeze_panes = "A2"

    longest = max(map(len, labels.values()), default=0)
    padded = [[data, *names, *[None] * (longest - len(names))] for data, names in labels.items()]
    fill_sheet(book.create_sheet("Labels"), list(zip(*padded, strict=True)), 30)
    for number, (data, names) in enumerate(labels.items(), start=1):
        letter = get_column_letter(number)
        menu = DataValidation("list", formula1=f"Labels!${letter}$2:${letter}${len(names) + 1}")
        texts.add_data_validation(menu)
        for row, item in enumerate(items, start=2):
            if item["data"] == data:
                menu.add(texts.cell(row, len(shown) + 1))
    return book
