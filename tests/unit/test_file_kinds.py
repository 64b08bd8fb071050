"""Compressed files, encodings, folders of texts, and each limit at its boundary."""

import bz2
import gzip
import json
import lzma
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
from steps import prepared

from subvert.data import data_file
from subvert.data.formats import arrow, folders, json_files
from subvert.data.formats.header import HEADER_WITHIN_ROWS
from subvert.data.layout import Layout
from subvert.data.table import MAX_LINE_LENGTH, MAX_TEXT_LENGTH
from subvert.errors import InputError
from subvert.operations.options import AttackOptions
from subvert.operations.source import Source
from subvert.records import MAX_LABELS
from subvert.tasks import reading as examples
from subvert.tasks.reading import read_corpus

ROWS = [("Café – très bon", "pos"), ("007", "neg")]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
CONTENTS = {
    "a.csv": "text,label\r\n" + "".join(f"{text},{label}\r\n" for text, label in ROWS),
    "a.txt": "text\tlabel\r\n" + "".join(f"{text}\t{label}\r\n" for text, label in ROWS),
    "a.jsonl": "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS),
    "a.json": json.dumps(RECORDS, ensure_ascii=False),
}
PACKERS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


def rows_of(path, split="test", **layout):
    return [(e.text, e.label) for e in read_corpus(str(path), split, Layout(**layout)).examples]


def packed(folder, name, suffix, content):
    if suffix == ".zip":
        with zipfile.ZipFile(folder / "rows.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(f"inner/{name}", content)
            archive.writestr(f"__MACOSX/._{name}", "")
        return folder / "rows.zip"
    (path := folder / f"{name}{suffix}").write_bytes(PACKERS[suffix](content))
    return path


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize("name", CONTENTS)
@pytest.mark.parametrize("suffix", [*PACKERS, ".zip"])
def test_a_compressed_file_reads_as_the_plain_one(tmp_path, name, suffix):
    assert rows_of(packed(tmp_path, name, suffix, CONTENTS[name].encode())) == ROWS


@pytest.mark.parametrize("suffix", [*PACKERS, ".zip"])
def test_a_compressed_file_that_was_cut_short_is_refused(tmp_path, suffix):
    path = packed(tmp_path, "a.csv", suffix, CONTENTS["a.csv"].encode() * 50)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="Cannot unpack"):
        rows_of(path)


def test_an_archive_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(path := packed(tmp_path, "a.csv", ".zip", b"text\na"), "a") as archive:
        archive.writestr("b.csv", "text\nb")
    for each in (path, packed(tmp_path, "a.tar", ".gz", b"text\na")):
        with pytest.raises(InputError, match=r"Unpack .* first"):
            rows_of(each)


@pytest.mark.parametrize("name", CONTENTS)
@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_the_error_names_the_encoding_that_reads_the_file(tmp_path, name, encoding):
    (path := tmp_path / name).write_bytes(CONTENTS[name].encode(encoding))
    for wrong in {"utf-8", "windows-1252", "utf-16"} - {encoding}:
        with pytest.raises(InputError, match=f"(?s)not {wrong.upper()} .*--encoding {encoding}"):
            rows_of(path, encoding=wrong)
    assert rows_of(path, encoding=encoding) == ROWS


def test_the_command_python_and_the_workflow_take_an_encoding(subvert, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(CONTENTS["a.csv"].encode("cp1252"))
    command = ("train", tmp_path / "absent", path, "--out", tmp_path / "o", "--encoding")
    assert "(2 rows)" in subvert(*command, "cp1252")[2]
    assert "no such encoding" in subvert(*command, "base64")[2]
    with pytest.raises(InputError, match="not UTF-8"):
        Source(path, AttackOptions())
    Source(path, AttackOptions(encoding="cp1252"))
    spec = {"task": "text", "test": str(path), "encoding": "cp1252"}
    prepared(spec, "test", tmp_path / "test.parquet")
    assert rows_of(tmp_path / "test.parquet") == ROWS


def test_a_folder_has_a_row_for_each_file_and_its_labels_in_its_sub_folders(tmp_path):
    files = {"test/positive/1.txt": "Fine.\nVery fine.\n", "test/negative/2.txt": "Dull."}
    write_files(tmp_path, {**files, "test/negative/.DS_Store": "x", "train/positive/3": "Good."})
    expected = [("Dull.", "negative"), ("Fine.\nVery fine.", "positive")]
    assert rows_of(tmp_path) == rows_of(tmp_path / "test") == expected
    assert rows_of(tmp_path, "train") == [("Good.", "positive")]
    assert read_corpus(str(tmp_path)).caveats == ()
    with pytest.raises(InputError, match=r"--split 'dev'.* 'test', 'train'"):
        rows_of(tmp_path, "dev")


def test_what_a_folder_holds_beside_its_classes_is_named(tmp_path):
    write_files(tmp_path, dict.fromkeys(["pos/1.txt", "unsup/2.txt", "urls_pos.txt"], "Fine."))
    corpus = read_corpus(str(tmp_path))
    assert [example.label for example in corpus.examples] == ["pos", None]
    assert "'urls_pos.txt'" in corpus.caveats[0] and "unsup" in corpus.caveats[1]


def test_a_folder_that_is_read_line_by_line_says_so(tmp_path):
    write_files(tmp_path, {"test/a.txt": "One.\nTwo.\n"})
    corpus = read_corpus(str(tmp_path), needs_labels=False)
    assert (len(corpus.examples), corpus.caveats[0][:9]) == (2, "Each line")


def labels(count):
    return "text,label\nx,\n" + "".join(f"x,{number}\n" for number in range(count))


def tags(count):
    return "".join(f"a B-{number}\n" + "\n" * (number % 9 == 8) for number in range(count))


def tokens(length):
    words = ["a" * 99] * (length // 100 - 1) + ["a" * (100 + length % 100)]
    return f'tokens,tags\n"{words}","{["B-PER"] * len(words)}"\n'


def line(length):
    return "text,label,note\r\n" + "a,b,".ljust(length, "c") + "\r\n"


@pytest.mark.parametrize(
    ("name", "content_of", "limit", "message"),
    [
        ("a.csv", labels, MAX_LABELS, "more than 10,000 labels"),
        ("a.csv", lambda n: labels(n).replace("x,\n", ""), MAX_LABELS, "more than 10,000 labels"),
        ("a.conll", tags, MAX_LABELS, "more than 10,000 labels"),
        ("a.csv", lambda n: f"text,label\n{'é' * n},x", MAX_TEXT_LENGTH, "limit is 100,000"),
        ("a.csv", tokens, MAX_TEXT_LENGTH, "limit is 100,000"),
        ("pos/a.txt", lambda n: f"\ufeff{'é' * n}\r\n", MAX_TEXT_LENGTH, "over 100,000"),
        ("a.csv", line, MAX_LINE_LENGTH, "over 2,000,000"),
        ("a.csv", lambda n: "Title\n" * (n - 1) + "text,label\na,b", HEADER_WITHIN_ROWS, "row"),
    ],
)
def test_a_limit_is_met_and_not_passed(tmp_path, name, content_of, limit, message):
    source = tmp_path if "/" in name else tmp_path / name
    write_files(tmp_path, {name: content_of(limit)})
    assert rows_of(source)
    write_files(tmp_path, {name: content_of(limit + 1)})
    with pytest.raises(InputError, match=message):
        rows_of(source)


@pytest.mark.parametrize(
    ("module", "limit", "name", "value", "message"),
    [
        (data_file, "MAX_FILE_BYTES", "a.csv", 211, "larger than"),
        (data_file, "MAX_FILE_BYTES", "a.csv.gz", 211, "unpacks to more than"),
        (json_files, "_MAX_LIST_BYTES", "a.json.gz", 1251, "JSON list of more than"),
        (folders, "MAX_FILE_BYTES", "folder", 4, "larger than"),
        (examples, "MAX_FILE_ROWS", "a.csv.gz", 50, "more than 49 rows"),
        (arrow, "MAX_FILE_ROWS", "a.parquet", 50, "more than 49 rows"),
        (examples, "MAX_FILE_BYTES", "a.parquet", 50, "more than 49 characters"),
    ],
)
def test_a_large_limit_holds_at_its_boundary_when_scaled_down(
    tmp_path, monkeypatch, module, limit, name, value, message
):
    frame = pd.DataFrame({"text": ["a"] * 50, "label": "b"})
    for each in ("a.csv", "a.csv.gz"):
        frame.to_csv(tmp_path / each, index=False, lineterminator="\n")
    frame.to_json(tmp_path / "a.json.gz", orient="records")
    frame.to_parquet(tmp_path / "a.parquet")
    write_files(tmp_path, {"folder/pos/a.txt": "Fine"})
    monkeypatch.setattr(module, limit, value)
    assert rows_of(tmp_path / name)
    monkeypatch.setattr(module, limit, value - 1)
    with pytest.raises(InputError, match=message):
        rows_of(tmp_path / name)


def test_a_prepared_data_set_may_be_larger_than_a_users_file(tmp_path, monkeypatch):
    import datasets

    rows = {"content": ["A long review."] * 30, "label": [0, 1] * 15}
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: datasets.Dataset.from_dict(rows))
    for module in (arrow, data_file, examples):
        monkeypatch.setattr(module, "MAX_FILE_BYTES", 10)
    for module in (arrow, examples):
        monkeypatch.setattr(module, "MAX_FILE_ROWS", 10)
    spec = {"task": "text", "train": "some/reviews", "test": "some/reviews"}
    prepared(spec, "train", tmp_path / "train.parquet")
    assert len(rows_of(tmp_path / "train.parquet")) == 30


def test_notes_beside_a_data_sets_splits_are_no_class(tmp_path):
    write_files(tmp_path, {"test.csv": "text,label\nFine,pos\n", "docs/about.md": "Notes."})
    assert rows_of(tmp_path) == [("Fine", "pos")]
