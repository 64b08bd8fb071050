"""The exports of doccano, Prodigy, Label Studio, spaCy and brat, as those tools write them."""

import json
from types import SimpleNamespace

import pandas as pd
import pytest

from subvert.errors import InputError
from subvert.operations.options import AttackOptions
from subvert.operations.source import Source
from subvert.tasks.catalogue import ONE_LABEL, targets_of
from subvert.tasks.reading import read_corpus
from subvert.workflow.steps.data import write_rows

MODEL = SimpleNamespace(labels=("ham", "spam"), head=ONE_LABEL)


def saved(tmp_path, rows, name="rows.jsonl"):
    path = tmp_path / name
    if path.suffix == ".csv":
        pd.DataFrame(rows).to_csv(path, index=False)
    else:
        lines = [json.dumps(rows)] if path.suffix == ".json" else map(json.dumps, rows)
        path.write_text("\n".join(lines))
    return str(path)


def entities_in(corpus):
    return [(t.text[t.char_start : t.char_end], t.label) for t in targets_of(corpus)]


def classes_in(path, **flags):
    corpus = Source(path, AttackOptions.parse(flags)).for_model(MODEL)
    return [(e.row, e.text, e.label) for e in corpus.examples]


ANNA_AND_OSLO = [("Anna", "PER"), ("Oslo", "LOC")]


@pytest.mark.parametrize(
    ("text", "offsets", "counted"),
    [
        ("😀😀 Anna left Oslo for good today", (5, 9, 15, 19), "UTF-16"),
        ("😀😀 Anna left Oslo", (5, 9, 15, 19), "UTF-16"),
        ("Hello\r\n\r\nAnna left\r\nOslo today", (7, 11, 17, 21), "line end is one"),
        ("😀😀😀\r\nAnna left\r\nOslo today", (7, 11, 17, 21), "UTF-16 units, with one"),
        ("Café née Anna left Oslo for good", (11, 15, 21, 25), "UTF-8 bytes"),
        ("Ne\u0301e 👩\u200d🔧 Anna left Oslo today", (6, 10, 16, 20), "graphemes"),
        ("Anna left Oslo today", (0, 3, 10, 13), "last character"),
        ("Anna left Oslo today", (1, 4, 11, 14), "from 1"),
        ("Anna left Oslo today", (1, 5, 11, 15), "from 1"),
    ],
)
def test_offsets_in_other_units_give_the_marked_words(tmp_path, text, offsets, counted):
    spans = [[*offsets[:2], "PER"], [*offsets[2:], "LOC"]]
    corpus = read_corpus(saved(tmp_path, [{"text": text, "label": spans}]))
    assert entities_in(corpus) == ANNA_AND_OSLO
    assert corpus.examples[0].text == text
    assert counted in corpus.caveats[0]


def test_code_points_after_an_emoji_are_read_with_no_caveat(tmp_path):
    rows = [{"text": "😀😀 Anna left\r\nOslo today", "label": [[3, 7, "PER"], [14, 18, "LOC"]]}]
    corpus = read_corpus(saved(tmp_path, rows))
    assert (entities_in(corpus), corpus.caveats) == (ANNA_AND_OSLO, ())


def test_one_row_shows_the_unit_of_rows_that_have_no_spaces(tmp_path):
    chinese = {"text": "😀我住在北京很久了", "label": [[5, 7, "LOC"]]}
    assert "counts an emoji as two" in read_corpus(saved(tmp_path, [chinese])).caveats[0]
    both = [chinese, {"text": "😀 Anna left", "label": [[3, 7, "PER"]]}]
    assert entities_in(read_corpus(saved(tmp_path, both))) == [("北京", "LOC"), ("Anna", "PER")]


def test_a_span_inside_a_word_is_named_unless_its_words_confirm_it(tmp_path):
    span = {"start": 0, "end": 4, "label": "PER"}
    corpus = read_corpus(saved(tmp_path, [{"text": "Annas Buch", "spans": [span]}]))
    assert entities_in(corpus) == [("Anna", "PER")] and "'Anna' in row 0" in corpus.caveats[0]
    confirmed = [{"text": "Annas Buch", "spans": [span | {"text": "Anna"}]}] * 4
    corpus = read_corpus(saved(tmp_path, confirmed))
    assert corpus.caveats == ()
    write_rows(corpus, corpus.examples, tmp_path / "prepared.parquet")
    assert read_corpus(str(tmp_path / "prepared.parquet")).examples == corpus.examples


def test_a_korean_name_keeps_apart_from_its_particle(tmp_path):
    corpus = read_corpus(saved(tmp_path, [{"text": "서울은 크다", "label": [[0, 2, "LOC"]]}] * 4))
    assert (entities_in(corpus), corpus.caveats) == ([("서울", "LOC")] * 4, ())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("Anna Marsh left Oslo", [[0, 2, "PER"], [3, 4, "LOC"]])] * 2, "and not tokens"),
        (
            [("😀 Anna left", [[2, 6, "PER"]])] * 2 + [("😀 Anna left", [[3, 7, "PER"]])],
            "Row 2 .* seem to count UTF-16",
        ),
    ],
)
def test_offsets_that_fit_in_no_one_way_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_corpus(saved(tmp_path, [{"text": text, "label": spans} for text, spans in rows]))


SPANS = [{"start": 0, "end": 4, "label": "PER"}, {"start": 10, "end": 14, "label": "LOC"}]


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.csv"])
@pytest.mark.parametrize(
    "fields",
    [
        {"ents": [], "spans": {"sc": SPANS}},
        {"spans": {"people": SPANS[:1], "places": SPANS[1:]}},
        {"annotations": {"entities": [], "spans": {"sc": [[0, 4, "PER"], [10, 14, "LOC"]]}}},
        {"spans": [], "entities": SPANS},
        {"entities": [], "label": SPANS},
        {"spans": {"start": [0, 10], "end": [4, 14], "label": ["PER", "LOC"]}},
        {"label": [["0", "4", "PER"], ["10", "14.0", "LOC"]]},
        {"spans": [{key: str(value) for key, value in span.items()} for span in SPANS]},
        {"spans": [*SPANS, {"start": 5, "end": 9, "label": "X", "answer": "ignore"}]},
    ],
)
def test_spans_are_found_wherever_a_tool_keeps_them(tmp_path, fields, name):
    rows = [{"text": "Anna left Oslo", **fields}]
    assert entities_in(read_corpus(saved(tmp_path, rows, name))) == ANNA_AND_OSLO


@pytest.mark.parametrize("damaged", [SPANS[0] | {"start": None}, [None, 4, "PER"]])
def test_a_damaged_first_span_does_not_hide_the_others(tmp_path, damaged):
    rows = [{"text": "Anna left Oslo", "ents": [], "spans": spans} for spans in ([damaged], SPANS)]
    with pytest.raises(InputError, match="Row 0 of"):
        read_corpus(saved(tmp_path, rows))


@pytest.mark.parametrize("text", [None, ""])
def test_a_row_with_spans_and_no_text_is_left_out(tmp_path, text):
    rows = [{"text": text, "spans": SPANS}, {"text": "Anna left Oslo", "spans": SPANS}]
    corpus = read_corpus(saved(tmp_path, rows))
    assert [e.row for e in corpus.examples] == [1] and "no text: 1" in corpus.caveats[0]


PRODIGY = [
    {"text": "Win a prize", "label": "spam", "answer": "accept"},
    {"text": "See you soon", "label": "spam", "answer": "reject"},
    {"text": "Hm", "label": "spam", "answer": "ignore"},
    {"text": "Not seen yet", "label": "spam"},
    {"text": "On my way", "label": "ham", "answer": "accept"},
]
ACCEPTED = [(0, "Win a prize", "spam"), (4, "On my way", "ham")]


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.csv"])
def test_only_what_prodigy_accepted_is_true(tmp_path, name):
    path = saved(tmp_path, PRODIGY, name)
    assert classes_in(path) == classes_in(path, label_column="label") == ACCEPTED
    assert "rejected or not annotated: 3" in read_corpus(path).caveats[0]


@pytest.mark.parametrize("flags", [{}, {"label_column": "accept"}])
def test_prodigys_picked_options_are_the_labels(tmp_path, flags):
    rows = [row | {"label": "ham", "accept": [row["label"]]} for row in PRODIGY]
    assert classes_in(saved(tmp_path, rows), **flags) == ACCEPTED


def test_one_odd_answer_does_not_make_the_rejected_rows_true(tmp_path):
    rows = [*PRODIGY, {"text": "Later", "label": "ham", "answer": "maybe"}]
    assert classes_in(saved(tmp_path, rows)) == ACCEPTED


def test_prodigys_answers_may_be_the_classes(tmp_path):
    found = classes_in(saved(tmp_path, PRODIGY), label_column="answer")
    assert [label for *_, label in found] == ["accept", "reject", "accept"]


def test_the_answers_to_questions_leave_no_row_out(tmp_path):
    rows = [{"text": "Why", "label": "ham", "answer": answer} for answer in ("reject", "Oslo")]
    assert len(classes_in(saved(tmp_path, rows))) == 2


def task(data, *annotations):
    return {"id": 1, "data": data, "annotations": list(annotations), "predictions": [picked("ham")]}


def picked(label, question="verdict", **marks):
    result = {"from_name": question, "type": "choices", "value": {"choices": [label]}}
    return {"result": [result], "was_cancelled": False, **marks}


@pytest.mark.parametrize(
    "flags",
    [{}, {"label_column": "verdict"}, {"text_column": "data", "label_column": "annotations"}],
)
@pytest.mark.parametrize("field", ["text", "sms"])
def test_label_studios_classes(tmp_path, field, flags):
    tasks = [
        task({field: "Win a prize", "label": "ham"}, picked("ham"), picked("spam")),
        task({field: "Not seen yet"}),
        task({field: "Skipped"}, picked("spam", was_cancelled=True)),
        task({field: "On my way"}, picked("ham", ground_truth=True), picked("spam")),
    ]
    path = saved(tmp_path, tasks, "tasks.json")
    assert classes_in(path, **flags) == [(0, "Win a prize", "spam"), (3, "On my way", "ham")]
    assert [e.label for e in read_corpus(path).examples] == ["spam", "ham"]


def test_label_studios_pairs_and_a_choice_among_its_questions(tmp_path):
    both = {"result": [*picked("ham", "first")["result"], *picked("spam", "second")["result"]]}
    path = saved(tmp_path, [task({"premise": "It rains", "hypothesis": "Wet"}, both)], "a.json")
    with pytest.raises(InputError, match="'first', 'second'"):
        classes_in(path)
    assert classes_in(path, label_column="second") == [(0, "Wet", "spam")]


@pytest.mark.parametrize(
    ("fields", "label"),
    [
        ({"label": ["spam"]}, "spam"),
        ({"label": []}, None),
        ({"label": {"choices": ["spam"]}}, "spam"),
        ({"label": '{"choices": ["spam"]}'}, "spam"),
        ({"cats": {"ham": 0.0, "spam": 1.0}}, "spam"),
    ],
)
def test_a_class_in_a_list_or_a_dict(tmp_path, fields, label):
    (example,) = read_corpus(saved(tmp_path, [{"text": "Win", **fields}])).examples
    assert example.label == label


BRAT = {
    "a.txt": "Anna left\r\nOslo",
    "a.ann": "T1\tPER 0 4\tAnna\nT2\tLOC 10 14\tOslo\nR1\tLeft Arg1:T1 Arg2:T2\n#1\tNote T1\tok\n",
    "b.txt": "Not annotated",
    "c.txt": "Bo and Cy Marsh",
    "c.ann": "T1\tPER 0 2;10 15\tBo Marsh\n",
}


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())


@pytest.mark.parametrize("inner", [".", "test", "batch-1"])
def test_a_folder_of_brat_documents(tmp_path, inner):
    write_files(tmp_path / inner, BRAT)
    corpus = read_corpus(str(tmp_path))
    assert entities_in(corpus) == [*ANNA_AND_OSLO, ("Bo", "PER"), ("Marsh", "PER")]
    assert "not annotated: 1" in corpus.caveats[0]
    for name in ("a.txt", "a.ann"):
        assert entities_in(read_corpus(str(tmp_path / inner / name))) == ANNA_AND_OSLO


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.ann": "T1\tPER 0 4\tAnna"}, r"a\.txt is missing"),
        ({"a.txt": "Anna", "a.ann": "T1\tPER zero four"}, r"Line 1 of .*a\.ann"),
        ({"a.txt": "Berit left", "a.ann": "T1\tPER 0 4\tAnna"}, r"a\.txt has the span 'Anna'"),
    ],
)
def test_a_damaged_brat_document_is_named(tmp_path, files, message):
    write_files(tmp_path, files)
    with pytest.raises(InputError, match=message):
        read_corpus(str(tmp_path))
