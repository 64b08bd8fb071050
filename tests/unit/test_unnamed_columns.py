"""CSV files whose header leaves some columns unnamed, as the usual SMS spam file does."""

import io

import pandas as pd
import pytest

from subvert.errors import InputError
from subvert.tasks.reading import read_corpus

SMS = (
    "v1,v2,,,\r\n"
    'ham,"See you at noon, by the gate",,,\r\n'
    "spam,Win a prize now, call 0800,,today\r\n"
    "ham,The bus is late again,,,\r\n"
    'ham,He said," no, not yet",,\r\n'
)
ROWS = [
    ("ham", "See you at noon, by the gate"),
    ("spam", "Win a prize now, call 0800,,today"),
    ("ham", "The bus is late again"),
    ("ham", "He said, no, not yet"),
]


def read(tmp_path, content):
    (tmp_path / "spam.csv").write_bytes(content.encode())
    return read_corpus(str(tmp_path / "spam.csv"))


@pytest.mark.parametrize(
    "content",
    [SMS, SMS.replace("v1,v2", "label,message"), pd.read_csv(io.StringIO(SMS)).to_csv(index=False)],
)
def test_a_text_that_spills_into_unnamed_columns_is_whole_again(tmp_path, content):
    corpus = read(tmp_path, content)
    assert [(e.label, e.text) for e in corpus.examples] == ROWS
    assert "In 2 rows" in corpus.caveats[0]


def test_a_note_beside_a_label_is_no_part_of_the_row(tmp_path):
    content = "text,label,\nIt was fine,pos,\nIt was good,pos,ask Bo\n"
    found = [(e.text, e.label) for e in read(tmp_path, content).examples]
    assert found == [("It was fine", "pos"), ("It was good", "pos")]


def test_a_text_that_pushes_its_label_aside_is_refused(tmp_path):
    with pytest.raises(InputError, match="Line 3"):
        read(tmp_path, "text,label,\nIt was fine,pos,\nSlow, but kind,pos\n")
