"""Every marked letter that a redactor leaves in the open is a leak."""

import re
import tracemalloc

import pandas as pd
import pyarrow as pa
import pytest

import subvert as api
from subvert.data.spans import spans_in
from subvert.tasks.reading import read_corpus
from subvert.workflow.steps.data import write_rows

QUICK = {"check_meaning": False, "quiet": True, "max_queries": 4, "leak": True}
TEXT = "Anna left on 2020-05-01"
DATED = [{"text": TEXT, "label": [[0, 4, "PER"], [13, 23, "DATE"]]}]
TAGGED = [{"tokens": TEXT.split(), "tags": ["B-PER", "O", "O", "B-DATE"]}]


def redactor(pattern, kind="PER"):
    def redact(texts):
        return [[(*found.span(), kind) for found in re.finditer(pattern, text)] for text in texts]

    return redact


def leaks(audit):
    """The entities that leak before any attack."""
    rows = audit.outcomes.query("status == 'already_wrong'").itertuples()
    return [row.text[int(row.char_start) : int(row.char_end)] for row in rows]


@pytest.mark.parametrize("rows", [DATED, TAGGED])
def test_a_type_that_a_function_lacks_leaks(rows):
    audit = api.attack(redactor("Anna"), rows, labels=["PER"], **QUICK)
    assert (audit.clean_accuracy.value, leaks(audit)) == (0.5, ["2020-05-01"])
    figures = audit.summary["attacks"]["scalpel"]
    assert figures["characters_leaked_clean"]["count"] == 8


@pytest.mark.parametrize(
    "row",
    [
        {"text": "Anna left today", "label": [[0, 4, "PER"], [10, 15, "DATE"]]},
        {"tokens": ["Anna", "left", "today"], "tags": ["B-PER", "O", "B-DATE"]},
    ],
)
def test_a_type_that_a_network_lacks_leaks(zoo, row):
    audit = api.attack(zoo.trained("bert", "tagging"), [row], noise=False, **QUICK)
    assert list(audit.outcomes["label"]) == ["PER", "DATE"] and leaks(audit) == ["today"]
    model, options = zoo.trained("bert", "tagging"), {"noise": False, **QUICK}
    audit = api.attack(model, [row], from_label="date", **options)
    assert list(audit.outcomes["label"]) == ["DATE"] and leaks(audit) == ["today"]
    with pytest.raises(api.InputError, match="DAET"):
        api.attack(model, [row], from_label=["PER", "DAET"], **options)


def test_a_type_that_is_hidden_under_another_name_does_not_leak():
    audit = api.attack(redactor(r"Anna|\d\S+", "SECRET"), DATED, labels=["SECRET"], **QUICK)
    assert (audit.clean_accuracy.count, audit.clean_accuracy.total) == (2, 2)


@pytest.mark.parametrize("own", ["DATE", "B-DATE"])
def test_the_user_may_leave_a_type_out(own):
    audit = api.attack(redactor("Anna"), TAGGED, labels=["PER"], map_label={own: "O"}, **QUICK)
    assert list(audit.outcomes["label"]) == ["PER"]


STREET = [{"text": "Anna Marsh Street 5 is far", "label": [[0, 10, "PER"], [5, 19, "LOC"]]}]


def test_the_exposed_part_of_an_overlapping_span_leaks(tmp_path):
    audit = api.attack(redactor("Marsh Street 5", "LOC"), STREET, **QUICK)
    assert (audit.clean_accuracy.value, leaks(audit)) == (0.5, ["Anna"])
    assert "overlap" not in " ".join(audit.summary["caveats"])


def test_the_workflow_keeps_spans_that_overlap(tmp_path):
    (tmp_path / "rows.json").write_text(str(STREET).replace("'", '"'))
    corpus = read_corpus(str(tmp_path / "rows.json"))
    write_rows(corpus, corpus.examples, tmp_path / "prepared.parquet")
    audit = api.attack(redactor("Marsh Street 5", "LOC"), tmp_path / "prepared.parquet", **QUICK)
    assert leaks(audit) == ["Anna"]


@pytest.mark.parametrize("goal", [{"from_label": "PER"}, {"map_label": {"ORG": "O"}}])
def test_a_name_leaks_inside_a_span_that_does_not_count(goal):
    rows = [{"text": "The Anna Marsh Trust and Bo", "label": [[0, 20, "ORG"], [4, 14, "PER"]]}]
    assert leaks(api.attack(redactor("Bo"), rows, **goal, **QUICK)) == ["Anna Marsh"]


def counting_in(encoding, pattern):
    """A redactor whose offsets count code units, as one in JavaScript or Go would."""

    def units(text):
        return len(text.encode(encoding)) // len("a".encode(encoding))

    def redact(texts):
        found = redactor(pattern)(texts)
        return [
            [(units(text[:start]), units(text[:end]), kind) for start, end, kind in spans]
            for text, spans in zip(texts, found, strict=True)
        ]

    return redact


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-8"])
def test_a_function_may_count_other_units(encoding):
    rows = [{"text": "😀😀 Anna left Bo for good", "label": [[3, 7, "PER"], [13, 15, "PER"]]}]
    audit = api.attack(counting_in(encoding, "Anna"), rows, **QUICK)
    assert leaks(audit) == ["Bo"] and "were read as UTF" in " ".join(audit.summary["caveats"])


def test_an_edit_may_be_the_first_to_show_the_unit():
    rows = [{"text": "ask: Anna", "label": [[5, 9, "PER"]]}]
    settings = {"scalpel": {"alphabet": "é"}}
    redact = counting_in("utf-8", r"(?<=: )\S+")
    audit = api.attack(redact, rows, settings=settings, **QUICK | {"max_queries": 40})
    assert audit.summary["errors"] == 0 and leaks(audit) == []
    assert not any("é" in text[5:] for text in audit.examples["adversarial_text"])


def test_a_function_that_hides_only_part_of_a_name_still_leaks():
    rows = [{"text": "😀 Anna left", "label": [[2, 6, "PER"]]}]
    assert leaks(api.attack(redactor("nna"), rows, **QUICK)) == ["Anna"]


def test_each_answer_about_a_long_document_is_read_only_near_the_entity(monkeypatch):
    read = []

    def counted(items, *arguments, **options):
        read.append(len(items))
        return spans_in(items, *arguments, **options)

    monkeypatch.setattr("subvert.data.span_answers.spans_in", counted)
    text = ("call 555-0199" + " and so on" * 10 + ". ") * 40
    rows = [{"text": text, "label": redactor(r"\d{3}-\d{4}")([text])[0]}]
    audit = api.attack(redactor(r"\d{3}-\d{4}"), rows, **QUICK | {"max_queries": 1})
    figures = audit.summary["attacks"]["scalpel"]
    assert audit.clean_accuracy.count == 40 and figures["characters_leaked_clean"]["count"] == 0
    assert audit.success_rate.count > 20 and read.count(40) <= 2


_ARROW_POOLS = []  # each must outlive the arrays that it made


def test_a_saved_audit_is_read_with_no_copy_of_a_document_for_each_entity(tmp_path, monkeypatch):
    monkeypatch.setattr("subvert.storage.store._GROUP_CHARACTERS", 50_000)
    monkeypatch.setattr("subvert.audit.review.MAX_ROWS", 1)
    redact, entities = redactor(r"\d{3}-\d{4}"), 40
    text = "".join(f"call 555-{n:04} now. " for n in range(entities)).ljust(60_000)
    rows = [{"text": text, "label": redact([text])[0]}]
    audit = api.attack(redact, rows, out=tmp_path, noise=True, **QUICK | {"max_queries": 1})
    pd.testing.assert_frame_equal(audit.outcomes, pd.read_parquet(tmp_path / "outcomes.parquet"))
    assert api.replay(tmp_path, redact).still_fooled.count == audit.success_rate.count > 30

    usual = pa.default_memory_pool()
    _ARROW_POOLS.append(pool := pa.proxy_memory_pool(usual))
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        api.measure(tmp_path, metric="words_changed")
        peaks = tracemalloc.get_traced_memory()[1], pool.max_memory()
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)
    assert max(peaks) < entities * len(text)
