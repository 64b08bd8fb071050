"""Read the sheets that raters return. Each file is one rater's."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
from openpyxl import load_workbook

from subvert.data.data_file import DataFile, WrongEncoding
from subvert.data.formats.delimited import DelimitedFile
from subvert.data.layout import Layout
from subvert.errors import InputError, first_line, listing
from subvert.storage import store
from subvert.workflow.human_eval.sheets import FLUENCY_SCALE, KEY_KIND

_ANSWERS = ["rater", "item", "answer", "corrected_text", "fluency"]
_LAYOUT = Layout(columns={"text": "item"})  # so that this name, too, shows which line is the header


def read_ratings(files: Sequence[Path], key: Path) -> tuple[pd.DataFrame, dict[str, int]]:
    """Join each rating to the key. Also counts, for each file, the ratings that the key lacks."""
    items = store.read_table(key, KEY_KIND).to_pandas()
    about = store.read_metadata(key, KEY_KIND)
    data_of = dict(zip(items["item"], items["data"], strict=True))
    raters = [file.stem.casefold() for file in files]
    if twice := [file for file in files if raters.count(file.stem.casefold()) > 1]:
        raise InputError(f"{listing(f.name for f in twice)} look like one rater's. Keep one.")
    answers, strays = [], {}
    for file in files:
        rated = dict(_rated_rows(file, about["questions"]))
        known = {item: row for item, row in rated.items() if item in data_of}
        if len(known) < len(rated):
            strays[file.name] = len(rated) - len(known)
        for item, row in known.items():
            where = f"Item {item} of {file}"
            label = _label(row["label"], about["labels"][data_of[item]], where)
            fluency = _fluency(row.get("fluency", ""), where)
            answers.append((file.stem, item, label, row.get("corrected_text", ""), fluency))
    return pd.DataFrame(answers, columns=_ANSWERS).merge(items, on="item"), strays


def _rated_rows(file: Path, questions: Sequence[str]) -> Iterator[tuple[str, Mapping[str, str]]]:
    header, *rows = _from_header(file)
    if missing := [question for question in questions if question not in header]:
        raise InputError(f"{file} has no column {listing(missing)}.")
    seen = set()
    for cells in rows:
        row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        item = row["item"].lower()
        if item == "item" or not any(row[question] for question in questions):
            continue
        if not item or item in seen:
            problem = f"rates item {item} twice" if item else "has a rating with no item"
            raise InputError(f"{file} {problem}.")
        seen.add(item)
        yield item, row


def _from_header(file: Path) -> list[list[str]]:
    for grid in _grids(file):
        rows = [["" if cell is None else str(cell).strip() for cell in row] for row in grid]
        for index, row in enumerate(rows):
            header = [cell.lower().replace(" ", "_") for cell in row]
            if "item" in header and len(set(header) - {""}) > 1:
                return [header, *rows[index + 1 :]]
    raise InputError(f"{file} has no header with the column 'item'. Is it a rating sheet?")


def _grids(file: Path) -> list[Any]:
    """Read the cells of each worksheet, or those of a text file."""
    try:
        if file.suffix.lower() == ".xlsx":
            return [sheet.values for sheet in load_workbook(file, data_only=True).worksheets]
        if file.suffix.lower() in (".csv", ".tsv"):
            return [[row for _, row in DelimitedFile(DataFile(file), _LAYOUT).rows()]]
    except WrongEncoding:
        raise InputError(f"{file} is not UTF-8. Save it as .xlsx, or as UTF-8 CSV.") from None
    except (OSError, BadZipFile, KeyError) as error:
        raise InputError(f"Cannot read {file}: {first_line(error)}") from error
    raise InputError(f"{file} is not .xlsx, .csv or .tsv. Save it as one, or move it away.")


def _label(answer: str, choices: Sequence[str], where: str) -> str | None:
    if not answer or answer in choices:
        return answer or None
    if match := next((c for c in choices if c.casefold() == answer.casefold()), None):
        return match
    raise InputError(f"{where} has the label {answer!r}. Choose from {listing(choices)}.")


def _fluency(answer: str, where: str) -> float | None:
    if not answer:
        return None
    score = pd.to_numeric(answer.replace(",", "."), errors="coerce")
    if not FLUENCY_SCALE[0] <= score <= FLUENCY_SCALE[-1]:
        raise InputError(f"{where} has the fluency {answer!r}. Give a number from 1 to 5.")
    return float(score)
