"""What `export` writes, subvert reads back with no flag."""

import csv
import json
import re

import pyarrow as pa
import pytest

import subvert as api
from subvert.storage import store
from subvert.tasks.reading import read_corpus
from subvert.tasks.tagging.raw_text import row_spans
from subvert.tasks.tagging.tags import entities

QUICK = {"check_meaning": False, "quiet": True, "max_queries": 30}
SUFFIXES = [".jsonl", ".csv", ".parquet"]


def finds_anna(texts):
    return [[(*found.span(), "PER") for found in re.finditer(r"\bAnna\b", t)] for t in texts]


def finds_prizes(texts):
    return [[0.1, 0.9] if "prize" in text.split() else [0.9, 0.1] for text in texts]


def audited(tmp_path, model, name, content, **options):
    (tmp_path / name).write_text(content)
    if model is finds_prizes:
        options |= {"labels": ["ham", "spam"], "from_label": "spam"}
    audit = api.attack(model, tmp_path / name, out=tmp_path / "audit", **QUICK, **options)
    assert len(audit.examples)
    return list(audit.examples["adversarial_text"])


def exported(tmp_path, suffix):
    api.export(tmp_path / "audit", tmp_path / f"new{suffix}")
    return read_corpus(str(tmp_path / f"new{suffix}"))


def test_nested_spans_move_with_the_edit_in_every_format(tmp_path):
    spans = [[0, 4, "PER"], [10, 25, "ORG"], [21, 25, "LOC"]]
    row = {"text": "Anna left Bank of    Oslo", "label": spans}
    (text,) = audited(tmp_path, finds_anna, "a.jsonl", json.dumps(row), labels=["PER"])
    for suffix in SUFFIXES:
        (new,) = exported(tmp_path, suffix).examples
        at = row_spans(new)
        tagged = [(text[at[a].start : at[b - 1].end], kind) for kind, a, b in entities(new.tags)]
        assert (new.text, tagged) == (text, [(text.split()[0], "PER"), ("Bank of    Oslo", "ORG")])
        assert [(text[s.start : s.end], s.type) for s in new.overlapping] == [("Oslo", "LOC")]
    assert api.export(tmp_path / "audit")["label"][0][0][2] == "PER"  # still doccano's form


CONLL = "Anna NNP B-PER\nleft VBD O\n= SYM O\n"


def test_conll_rows(tmp_path):
    (text,) = audited(tmp_path, finds_anna, "a.conll", CONLL)
    for suffix in SUFFIXES:
        (new,) = exported(tmp_path, suffix).examples
        assert (new.text, new.tags) == (text, ("B-PER", "O", "O"))


def test_an_audit_that_stored_other_names_for_conll_columns(tmp_path):
    (text,) = audited(tmp_path, finds_anna, "a.conll", CONLL)
    path = tmp_path / "audit/outcomes.parquet"
    about = store.read_metadata(path, "outcomes")
    about["survey"]["columns"] = {"tokens": "tokens", "tags": "tags"}  # as 1e14e83 did
    del about["survey"]["changed_settings"]
    store.write_table(path, store.read_table(path, "outcomes"), "outcomes", about)
    assert [e.text for e in exported(tmp_path, ".jsonl").examples] == [text]


TASK = {
    "data": {"sms": "Win a prize"},
    "annotations": [{"result": [{"from_name": "kind", "value": {"choices": ["spam"]}}]}],
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "spam\tWin a prize\nham\tSee you soon\nham\tOn my way\n"),
        ("a.csv", "v1,v2,,\nspam,Win a prize , now,\nham,See you soon,,\nham,On my way,,\n"),
        ("a.txt", "__label__spam Win a prize\n"),
        ("a.json", json.dumps([TASK])),
        ("a.jsonl", json.dumps({"text": "Win a prize", "accept": ["spam"], "answer": "accept"})),
    ],
)
def test_rows_of_a_format_with_no_plain_columns(tmp_path, name, content):
    (text,) = audited(tmp_path, finds_prizes, name, content)
    for suffix in SUFFIXES:
        corpus = exported(tmp_path, suffix)
        assert [(e.text, e.label) for e in corpus.examples] == [(text, "spam")]
        assert corpus.columns == {"text": "text", "label": "label"}
    disguised = api.export(tmp_path / "audit", kind=str.upper).iloc[0]
    assert disguised["text"].startswith("WIN A PRIZE") and "spam" in disguised["label"]


def test_a_disguise_goes_on_the_text_of_a_pair_that_was_attacked(tmp_path):
    def reads_the_premise(pairs):
        return [[0.1, 0.9] if "prize" in premise.split() else [0.9, 0.1] for premise, _ in pairs]

    content = "premise,hypothesis,label\nWin a prize,Call us,spam\n"
    audited(
        tmp_path, reads_the_premise, "a.csv", content, labels=["ham", "spam"], edit_premise=True
    )
    rows = api.export(tmp_path / "audit", kind=str.upper)
    assert rows.to_numpy().tolist() == [["WIN A PRIZE", "Call us", "spam"]]


def test_a_csv_file_holds_no_formula_and_reads_back_exactly(tmp_path):
    starts = ["=SUM(1,Z)", "@SUM(A1)", "+1", "-2+3", " =A1", "'=A1", "Plain;=A1"]
    rows = "\n".join(json.dumps({"text": f"{s} prize", "label": "spam"}) for s in starts)
    texts = audited(tmp_path, finds_prizes, "a.jsonl", rows)
    assert [e.text for e in exported(tmp_path, ".csv").examples] == texts
    with (tmp_path / "new.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert len(texts) == len(starts)
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_successes_that_fail_the_meaning_check_are_counted(tmp_path, capsys):
    rows = "text,label\nWin a prize,spam\nA prize for you,spam\nYour prize,spam\n"
    audited(tmp_path, finds_prizes, "a.csv", rows)
    verdicts = store.read_successes(tmp_path / "audit/outcomes.parquet").select(store.OUTCOME_KEY)
    verdicts = verdicts.append_column("value", pa.array([1.0, 0.0, 0.0]))
    verdicts = verdicts.append_column("reason", pa.array([None, "negated", "negated"]))
    about = {"metric": "meaning", "model": "none"}
    store.write_table(tmp_path / "audit/metrics/meaning.parquet", verdicts, "metric", about)
    assert len(api.export(tmp_path / "audit")) == 1
    assert "2 of the 3" in capsys.readouterr().err
    assert len(api.export(tmp_path / "audit", with_doubtful=True)) == 3
