import json

import datasets
import pandas as pd
import pyarrow as pa
import pytest

from subvert.data.files import local_path
from subvert.data.table import MAX_TEXT_LENGTH
from subvert.errors import InputError
from subvert.records import Task
from subvert.storage import store
from subvert.tasks.catalogue import targets_of
from subvert.tasks.labels import training_labels, with_model_labels
from subvert.tasks.reading import read_corpus

ROWS = [("Fine, tea", "pos"), ("007", "neg"), ("NA", "pos")]


def read(tmp_path, content, name="data.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_corpus(str(path))


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"Fine, tea",pos\n007,neg\nNA,pos\n',
        "\ufeffText;LABEL\r\nFine, tea;pos\r\n007;neg\r\nNA;pos",
        "id\t label \ttext\n1\tpos\tFine, tea\n2\tneg\t007\n3\tpos\tNA\n",
        'Reviews, May\n\ntext,label,\n"Fine, tea",pos,\n,,\n\n007,neg,\nNA, pos ,\n\n',
        "sep=;\nsentence;label\nFine, tea;pos\n007;neg\nNA;pos\n",
    ],
)
def test_csv_as_people_save_it(tmp_path, content):
    examples = read(tmp_path, content).examples
    assert [(e.row, e.text, e.label) for e in examples] == [(i, *r) for i, r in enumerate(ROWS)]


def test_quotes_in_a_tab_separated_file_are_text(tmp_path):
    corpus = read(tmp_path, 'text\tlabel\n"Up" is fine\tpos\n"dull\tneg\n', "data.tsv")
    assert [e.text for e in corpus.examples] == ['"Up" is fine', '"dull']


def test_json_lines_and_parquet_agree(tmp_path):
    lines = [json.dumps({"Text": text, "label": label}) for text, label in ROWS]
    pd.DataFrame(ROWS, columns=["text", "Label"]).to_parquet(tmp_path / "data.parquet")
    from_lines = read(tmp_path, "\n\n".join(lines), "data.jsonl")
    assert from_lines.examples == read_corpus(str(tmp_path / "data.parquet")).examples
    assert [(e.text, e.label) for e in from_lines.examples] == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "thing;label\nfine;pos\n", "no column 'text'; it has 'thing', 'label'"),
        ("a.csv", "premise,hypothesis\na,b\n", "no column 'label'"),
        ("a.csv", "", "is empty"),
        ("a.csv", "\n\n", "no column"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "text,label\nFine, tea,pos\n", "Line 2 .* 3 cells"),
        ("a.csv", 'text,label\n"Fine,pos\nok,neg\n', "unbalanced quotes"),
        ("a.csv", "text,Text,label\na,b,c\n", "more than one column 'text'"),
        ("a.csv", b"text,label\ncaf\xe9,pos\n", "not UTF-8"),
        ("a.csv", "tokens,tags\na b,O\n", "Row 0 .* 2 tokens and 1 tags"),
        ("a.csv", f"text,label\n{'a' * (MAX_TEXT_LENGTH + 1)},x\n", "the limit is 100,000"),
        ("a.jsonl", '{"text": "a", "label": "x"}\n{"text', "Line 2"),
        ("a.jsonl", '{"text": "\\ud800", "label": "x"}', "surrogate"),
        ("a.parquet", "text,label", "Cannot read"),
        ("a.docx", "text,label", "Cannot tell the format"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_refused_by_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, name)


@pytest.mark.parametrize(
    "row", ["Port Alder .,B-LOC I-LOC O", "\"['Port', 'Alder', '.']\",\"['I-LOC', 'I-LOC', 'O']\""]
)
def test_tagging_in_csv(tmp_path, row):
    (target,) = targets_of(read(tmp_path, f"tokens,tags\n{row}\n"))
    assert (target.text, target.label, target.token_end) == ("Port Alder .", "LOC", 2)


@pytest.mark.parametrize("tags", ["B-LOC E-LOC S-PER", "B-LOC L-LOC U-PER", "B I O"])
def test_tags_of_any_scheme_are_read_as_they_are(tmp_path, tags):
    (example,) = read(tmp_path, f"tokens,tags\nPort Alder Clara,{tags}\n").examples
    assert example.tags == tuple(tags.split())


def test_lists_that_pandas_wrote_from_parquet_keep_their_tokens(tmp_path):
    source = read_corpus("sample:wnut17/test")
    pd.read_parquet(local_path("sample:wnut17/test")).to_csv(tmp_path / "tags.csv")
    assert read_corpus(str(tmp_path / "tags.csv")).examples == source.examples


def test_either_field_of_a_pair_can_be_the_frozen_one(tmp_path):
    corpus = read(tmp_path, "premise,hypothesis,label\nRain fell all day,Rain fell,yes\n")
    (default,), (swapped,) = targets_of(corpus), targets_of(corpus, edit_premise=True)
    assert (default.context, default.text) == ("Rain fell all day", "Rain fell")
    assert (swapped.text, swapped.context_first) == ("Rain fell all day", False)


def test_a_hub_data_set_gives_its_label_names(tmp_path):
    label = datasets.ClassLabel(names=["neg", "pos"])
    features = datasets.Features(sentence=datasets.Value("string"), label=label)
    rows = {"sentence": ["a", "b", "c"], "label": [1, -1, 0]}
    datasets.Dataset.from_dict(rows, features).to_parquet(tmp_path / "validation.parquet")
    corpus = read_corpus(str(tmp_path), "validation")
    assert [e.label for e in corpus.examples] == ["pos", None, "neg"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["POS", "neg"], ["Pos", "Neg"]),
        (["1", "-1", "0", ""], ["Neg", None, "Pos", None]),
        (["1.0", "0.0"], ["Neg", "Pos"]),
    ],
)
def test_labels_match_by_name_or_else_by_index(tmp_path, labels, expected):
    corpus = read(tmp_path, "text,label\n" + "".join(f"a,{label}\n" for label in labels))
    matched = with_model_labels(corpus, ["Pos", "Neg"], "m")
    assert [e.label for e in matched.examples] == expected


@pytest.mark.parametrize("label", ["neutral", "2"])
def test_an_unknown_label_is_named(tmp_path, label):
    with pytest.raises(InputError, match=f"does not know: '{label}'"):
        with_model_labels(read(tmp_path, f"text,label\na,{label}\n"), ["Pos", "Neg"], "m")


def test_training_labels_merge_case_and_sort_numbers(tmp_path):
    corpus = read(tmp_path, "text,label\na,10\nb,2\nc,Spam\nd,spam\ne,spam\n")
    assert training_labels([corpus]) == ["spam", "2", "10"]


def test_a_larger_sample_extends_a_smaller_one():
    corpus = read_corpus("sample:snips/test")
    small, large, other = (corpus.sample(*args).examples for args in ((5, 0), (50, 0), (5, 1)))
    assert corpus.task is Task.TAGGING
    assert small == large[:5] != other


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", store.FORMAT_VERSION + 1)
        store.write_table(tmp_path / "new.parquet", pa.table({"a": [1]}), "outcomes")
    with pytest.raises(InputError, match="Upgrade subvert"):
        store.read_table(tmp_path / "new.parquet", "outcomes")
