"""Columns under other names, CoNLL and Excel files, and the limits of size."""

import zipfile
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

from subvert.data.layout import Layout
from subvert.data.table import MAX_FILE_BYTES, MAX_FILE_ROWS, MAX_LINE_LENGTH
from subvert.errors import InputError
from subvert.tasks.catalogue import ONE_LABEL
from subvert.tasks.mixups import far_better_fit
from subvert.tasks.reading import read_corpus

MODEL = SimpleNamespace(labels=("pos", "neg"), head=ONE_LABEL)
SENTENCES = [(("Port", "Alder", "#"), ("B-LOC", "I-LOC", "O")), (("NA", '"'), ("B-ORG", "O"))]


def read(tmp_path, content, name="data.csv", **columns):
    (tmp_path / name).write_bytes(content.encode())
    return read_corpus(str(tmp_path / name), "test", Layout(columns=columns), MODEL, False)


@pytest.mark.parametrize(
    ("content", "columns", "expected"),
    [
        ("Review\n\nID;Review Text;Sentiment\n1;a, b;pos", {}, ("a, b", "pos", None)),
        ("id,Kommentar,label\n1,sehr gut,pos", {}, ("sehr gut", "pos", None)),
        ("text,category,sentiment\na,toys,POS", {}, ("a", "POS", None)),
        ("text,y,pred\na,0,pos", {}, ("a", None, None)),
        ('label, text\npos, "Bad, really"', {}, ("Bad, really", "pos", None)),
        ("text,stars\na,5", {}, ("a", None, None)),
        ('Text\n"a, ""b"""', {}, ('a, "b"', None, None)),
        ("text\nNice, review, really", {}, ("Nice, review, really", None, None)),
        ("text,tokens,tags,label\na b,2,x,pos", {}, ("a b", "pos", None)),
        ("sentence1,sentence2,gold_label\na,b,pos", {}, ("b", "pos", "a")),
        ("A title\nx;y\na;pos", {"text": "X", "label": "y"}, ("a", "pos", None)),
        ("q,r,text\na,b,c", {"premise": "r", "hypothesis": "q"}, ("a", None, "b")),
    ],
)
def test_columns_are_worked_out(tmp_path, content, columns, expected):
    (example,) = read(tmp_path, content, **columns).examples
    assert (example.text, example.label, example.context) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("body,content,label\na,b,pos", "'body', 'content' .* --text-column"),
        ("text,anna,boris\na,pos,neg", "'anna', 'boris' .* --label-column"),
        ("headline,kind\nWho won?,news\nI think so,comment\nRain,news", "no column 'text'"),
        ("Title,Mood\nRain,low\nSun,high", "add --header. .* add --no-header"),
    ],
)
def test_doubtful_columns_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.bio",
            'id token tag\n1 Port B-LOC\n2 Alder I-LOC\n3 # O\n\n# a = B-1\n1 NA B-ORG\n2 " O',
        ),
        ("a.conll", 'Port B-LOC\nAlder I-LOC\n# O\n\nNA B-ORG\n" O'),
        (
            "a.txt",
            '-DOCSTART- -X- O\n\nPort N B-LOC\nAlder N I-LOC\n# $ O\n\nNA N B-ORG\n" " O\n\n',
        ),
        (
            "A.TSV",
            '\ufeffToken\tTag\r\nPort\tB-LOC\r\nAlder\tI-LOC\r\n#\tO\r\n\t\r\nNA\tB-ORG\r\n"\tO',
        ),
        (
            "a.iob",
            'My data, May\n\n\n# id = 1\nPort  B-LOC \nAlder I-LOC\n# O\n \n\nNA B-ORG\n" O\n',
        ),
    ],
)
def test_conll_as_people_save_it(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert [(e.tokens, e.tags) for e in read_corpus(str(tmp_path / name)).examples] == SENTENCES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "Port B-LOC\nAlder\n", "Line 2 .* 1 fields"),
        ("a.conll", "Port\nAlder I-LOC\n", "Line 2 .* 2 fields"),
        ("a.csv", "tokens,tags\nPort,B-LOC\nAlder,I-LOC\n", "one token in each row"),
        ("a.txt", "A lovely day\nA dull one\n", "Add a column named label"),
        ("a.xlsx", "text,label", "Save it as .xlsx"),
    ],
)
def test_a_damaged_file_is_refused_by_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_corpus(str(tmp_path / name))


def test_a_workbook_is_read_from_the_sheet_with_the_data(tmp_path):
    book, path = Workbook(), tmp_path / "rows.xlsx"
    book.active.append(["Read me first"])
    rows = [["May"], [], [None, "TEXT", "Label"], [None, "007", 1], [], [None, "NA", 0.0]]
    for row in rows:
        (book["May"] if "May" in book else book.create_sheet("May")).append(row)
    book.save(path)
    assert [(e.text, e.label) for e in read_corpus(str(path)).examples] == [
        ("007", "1"),
        ("NA", "0"),
    ]
    book.copy_worksheet(book["May"]).title = "June"
    book["June"].append([None, "more", 1])
    book.save(path)
    with pytest.raises(InputError, match=r"'May', 'June'\. Choose with --subset"):
        read_corpus(str(path))
    assert len(read_corpus(str(path), layout=Layout(subset="june")).examples) == 3


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)


def endless_line(path):
    path.write_text("text,label\n" + "a" * 2 * MAX_LINE_LENGTH)


def many_labels(path):
    pd.DataFrame({"text": "a", "label": range(10_500)}).to_csv(path)


def many_rows(path):
    pq.write_table(pa.table({"text": pa.nulls(MAX_FILE_ROWS + 1, pa.string())}), path)


def packed_workbook(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.filelist[0].file_size = MAX_FILE_BYTES + 1


@pytest.mark.parametrize(
    ("write", "name", "message"),
    [
        (huge_file, "a.csv", "larger than 1 GiB"),
        (endless_line, "a.csv", "Line 2 .* over 2,000,000"),
        (many_labels, "a.csv", "more than 10,000 labels"),
        (many_rows, "a.parquet", "more than 5,000,000 rows"),
        (packed_workbook, "a.xlsx", "unpacks to more than 1 GiB"),
    ],
)
def test_past_a_limit_the_command_refuses_before_it_looks_at_the_model(
    subvert, tmp_path, write, name, message
):
    write(tmp_path / name)
    code, _, error = subvert(
        "attack", tmp_path / "absent", tmp_path / name, "--out", tmp_path / "o"
    )
    assert (code, len(error.splitlines())) == (2, 1)
    assert pd.Series([error]).str.contains(message).item()


def test_a_weak_model_with_many_labels_is_not_taken_for_a_mix_up():
    labels = [str(number) for number in range(14)]
    same = dict(zip(labels, labels, strict=True))
    once_each = list(zip(labels, labels[1:] + labels[:1], strict=True))
    assert far_better_fit(once_each, labels, same) is None
    assert far_better_fit(once_each * 3, labels, same).right == 42


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.tsv", 'text\tlabel\n"Up\tpos\nonly 5"\tneg\n', ['"Up', 'only 5"']),
        ("a.tsv", 'text\tlabel\n"Up\nand down"\tneg\n', ["Up\nand down"]),
        ("a.csv", "review\nGood\nBad\ntext\nnice", ["Good", "Bad", "text", "nice"]),
        ("a.json", '[{"text": "007", "label": 1},\n {"text": "NA"}]', ["007", "NA"]),
    ],
)
def test_no_row_is_lost_or_joined_to_another(tmp_path, name, content, texts):
    assert [example.text for example in read(tmp_path, content, name).examples] == texts
