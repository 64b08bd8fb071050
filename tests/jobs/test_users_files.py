"""Nothing of the user's is lost, and a disk that cannot be written to gets a plain message."""

import errno
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from heads import likes_lovely
from openpyxl import Workbook, load_workbook
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill
from toy_files import write_rows

import subvert as api
from subvert.audit.files import AuditFiles
from subvert.audit.review import remove_untouched_review, write_review
from subvert.gating.gate_folder import GateFolder
from subvert.reporting.workbooks import fill_sheet
from subvert.storage import disk
from subvert.storage.cache import cache_path

FLAGS = ("--attack", "deepwordbug", "--no-check-meaning")


def audit(out, text="lovely soup", **options):
    rows = [(text, "good"), (f"a {text}", "good")]
    return api.attack(likes_lovely, rows, out=out, check_meaning=False, quiet=True, **options)


def names_of_reviews(folder):
    return {path.name for path in folder.glob("*.xlsx")}


EDITS = {
    "a verdict": lambda sheet: sheet.cell(2, sheet.max_column, "yes"),
    "a comment": lambda sheet: setattr(sheet["B2"], "comment", Comment("Doubtful", "Ann")),
    "a colour": lambda sheet: setattr(sheet["B2"], "fill", PatternFill("solid", "FF0000")),
    "a sheet of notes": lambda sheet: sheet.parent.create_sheet("Notes").append(["Ask Bo"]),
    "a mended text": lambda sheet: sheet.cell(2, 3, "lovely stew"),
    "a deleted row": lambda sheet: sheet.delete_rows(2),
}


def reviewed(review, edit):
    book = load_workbook(review)
    EDITS[edit](book.active)
    book.save(review)
    return review.read_bytes()


def test_a_review_that_is_changed_in_any_way_is_not_removed(tmp_path):
    audit(tmp_path)
    files = AuditFiles(tmp_path)
    (run,) = files.runs()
    for edit in EDITS:
        saved = reviewed(files.review, edit)
        remove_untouched_review(run, files.review)
        assert files.review.read_bytes() == saved, edit
        files.review.unlink()
        assert write_review(run, files.review) == []


def test_a_kept_review_is_not_taken_for_the_new_runs(tmp_path):
    audit(tmp_path)
    saved = reviewed(tmp_path / "review.xlsx", "a comment")
    new = audit(tmp_path, "lovely tea", overwrite=True)
    assert (tmp_path / "review.xlsx").read_bytes() == saved
    assert set(pd.read_excel(tmp_path / "review-2.xlsx")["text"]) == set(new.examples["text"])
    for told in (new.summary["caveats"][-1], new.html):
        assert "sample is in review-2.xlsx" in told


def test_an_untouched_review_is_replaced_and_a_filled_one_stays_its_runs_own(subvert, tmp_path):
    audit(tmp_path)
    caveats = audit(tmp_path, "lovely tea", overwrite=True).summary["caveats"]
    sheet = pd.read_excel(review := tmp_path / "review.xlsx")
    assert set(sheet["text"]) == {"lovely tea", "a lovely tea"}
    sheet[::-1].assign(same_meaning="yes", remark="fine").to_excel(review, index=False)
    assert subvert("measure", tmp_path)[0] == 0
    assert json.loads((tmp_path / "summary.json").read_text())["caveats"] == caveats
    assert names_of_reviews(tmp_path) == {"review.xlsx"} and "review" not in str(caveats)


def test_a_sheet_opens_whatever_its_texts_hold(tmp_path):
    odd = "".join(map(chr, [0, 8, 0xB, 0x1F, 0xD800, 0xDFFF, 0xFFFE, 0xFFFF]))
    whole = ["a\tb\nc \ufffd \U0010ffff", "x" * 32_767]
    long = ["x" * 32_768, "😀" * 20_000, "x" + "😀" * 20_000]
    fill_sheet((book := Workbook()).active, [[text] for text in (odd, *whole, *long)], 10)
    book.save(tmp_path / "sheet.xlsx")
    cells = [cell for (cell,) in load_workbook(tmp_path / "sheet.xlsx").active.values]
    assert cells[:3] == ["\ufffd" * len(odd), *whole]
    for cell, text in zip(cells[3:], long, strict=True):
        kept, mark = cell.split(" [")
        assert text.startswith(kept) and f"{len(text):,} characters" in mark
        assert 32_766 <= len(cell.encode("utf-16-le")) // 2 <= 32_767


def test_an_audit_in_the_users_folder_loses_none_of_their_files(tmp_path):
    names = [".draft.partial", ".lock", "metrics/notes.txt", "review.xlsx", "review-final.xlsx"]
    taken = ["report.html", "summary.json", "outcomes.parquet", "metrics/meaning.parquet"]
    (tmp_path / "metrics").mkdir()
    for name in (*names, *taken):
        (tmp_path / name).write_text(name)
    (litter := disk.partial_name(tmp_path / "report.html")).touch()
    with pytest.raises(api.InputError):
        audit(tmp_path)
    for _ in range(2):
        audit(tmp_path, overwrite=True)
    assert [(tmp_path / name).read_text() for name in names] == names and not litter.exists()
    assert [(tmp_path / name.replace(".", "-2.")).read_text() for name in taken] == taken
    assert not list(tmp_path.rglob("*-3.*"))


def test_training_in_the_users_folder_loses_none_of_their_files(subvert, zoo, tmp_path):
    names, out = [".partial-notes/1.txt", ".draft.partial", ".progress/diary.txt"], tmp_path / "out"
    for name in names:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text(name)
    command = ["train", zoo.base("bert"), write_rows(tmp_path / "d.csv", "text", 8), "--out", out]
    assert ".progress is in the way" in subvert(*command)[2]
    (out / ".progress").rename(tmp_path / "moved")
    assert subvert(*command)[0] == 0
    assert [(out / name).read_text() for name in names[:2]] == names[:2]


def test_damaged_outcomes_are_made_again_once_deleted_as_advised(subvert, zoo, tmp_path):
    data, out = write_rows(tmp_path / "rows.csv", "text", 4), tmp_path / "out"
    command = ["attack", zoo.trained("bert", "text"), data, "--out", out, *FLAGS]
    subvert(*command, "--metric", "words_changed")
    before = pd.read_parquet(outcomes := out / "outcomes.parquet")
    os.truncate(outcomes, 100)
    assert "delete it and run its command again" in subvert(*command)[2]
    outcomes.unlink()
    assert subvert(*command)[0] == 0
    pd.testing.assert_frame_equal(pd.read_parquet(outcomes), before)
    assert names_of_reviews(out) == {"review.xlsx"} and not list(out.glob("metrics/w*"))


def test_a_run_goes_on_without_a_cache_that_cannot_be_written(subvert, zoo, tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # which stops even root, unlike a folder's permissions
    monkeypatch.setenv("SUBVERT_CACHE", str(tmp_path / "file/cache"))
    data = write_rows(tmp_path / "rows.csv", "text", 2)
    command = ["attack", zoo.trained("bert", "text"), data, "--no-check-meaning"]
    code, _, notes = subvert(*command, "--max-queries", 4, "--out", tmp_path / "out")
    assert code == 0 and notes.count("set SUBVERT_CACHE to another folder") == 1
    assert list(cache_path("piece_table").parent.glob("*.parquet"))


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("failing", ["progress.jsonl", "outcomes.parquet", "gate.json"])
def test_a_gate_that_cannot_write_says_why_and_leaves_no_pass(
    subvert, zoo, tmp_path, monkeypatch, failing, number
):
    def put_in_place(finished, path):
        if path.name == failing:
            raise OSError(number, os.strerror(number), str(path))
        shutil.move(finished, path)

    out = tmp_path / "out"
    with GateFolder(out).claimed():
        pass
    verdict = json.loads((out / "gate.json").read_text())
    (out / "gate.json").write_text(json.dumps(verdict | {"verdict": "pass", "exit_code": 0}))
    monkeypatch.setattr(disk, "put_in_place", put_in_place)
    command = ["gate", zoo.trained("bert", "text"), write_rows(tmp_path / "d.csv", "text", 2)]
    code, _, error = subvert(*command, *FLAGS, "--min-clean-accuracy", 0.1, "--out", out)
    assert code == 2 and "Traceback" not in error
    assert "The disk is full" in error or os.strerror(number) in error
    assert not any('"pass"' in path.read_text() for path in Path(out).glob("gate.json"))
