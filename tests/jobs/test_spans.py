"""Entities as spans on raw text, taggers that are functions, and the goal of a leak."""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

import subvert as api
from subvert.errors import InputError
from subvert.models.inputs.subwords import Subwords
from subvert.models.margins import Margins
from subvert.records import Edit, GoalSpec, Target, TypedSpan
from subvert.tasks.catalogue import TAGS, targets_of, with_text
from subvert.tasks.reading import read_corpus
from subvert.tasks.tagging.raw_text import entity_targets, raw_example, row_spans
from subvert.text import apply_edits
from subvert.workflow.steps.data import write_rows

SMALL = {"scalpel": {"first_tries": 8, "tries": 6, "rounds": 4, "alphabet": "aeiost.-"}}
QUICK = {"check_meaning": False, "quiet": True, "settings": SMALL, "precision": "float32"}
TEXT = " 🙂 today,Clara  Stone\nleft Oslo."
SPANS = [(9, 21, "PER"), (27, 31, "LOC")]
NAMES = {
    " ".join(n): kind for kind, names in (("PER", tiny.PEOPLE), ("LOC", tiny.PLACES)) for n in names
}


def find(text):
    found = (m for name in NAMES for m in re.finditer(rf"\b{name.replace(' ', ' +')}\b", text))
    return sorted((*m.span(), NAMES[" ".join(m[0].split())]) for m in found)


def raw_rows(count):
    texts = [
        e.text.replace(" .", ".").replace(" , ", ",\n") for e in tiny.examples("tagging", count)
    ]
    return [{"text": text, "label": find(text)} for text in texts]


def keyed(*keys):
    return [dict(zip(keys, (*span, TEXT[span[0] : span[1]]), strict=False)) for span in SPANS]


RESULT = [{"value": s | {"labels": [s["labels"]]}} for s in keyed("start", "end", "labels", "text")]
EXPORTS = {
    "doccano": {"id": 1, "text": TEXT, "label": SPANS, "Comments": []},
    "doccano with relations": {
        "text": TEXT,
        "entities": keyed("start_offset", "end_offset", "label"),
    },
    "Prodigy": {
        "text": TEXT,
        "tokens": [{"id": 0}],
        "spans": keyed("start", "end", "label"),
        "answer": "accept",
    },
    "spaCy": {"text": TEXT, "ents": keyed("start", "end", "label"), "tokens": [{"id": 0}]},
    "spaCy's training data": [TEXT, {"entities": SPANS}],
    "Presidio": {
        "full_text": TEXT,
        "masked": "",
        "spans": keyed("start_position", "end_position", "entity_type", "entity_value"),
    },
    "Presidio's results": {"Text": TEXT, "entities": keyed("start", "end", "entity_type")},
    "Label Studio": {
        "data": {"text": TEXT},
        "annotations": [
            {"result": [*RESULT, {"value": {"choices": ["x"]}}]},
            {"result": [], "was_cancelled": True},
        ],
    },
    "Label Studio, short": {"text": TEXT, "label": [item["value"] for item in RESULT]},
}


def saved(rows, path):
    if path.suffix == ".jsonl":
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows, indent=1))
    else:
        pd.DataFrame(rows).to_csv(path, index=False)
    return str(path)


def spans_of(corpus):
    return [(t.char_start, t.char_end, t.label) for t in targets_of(corpus)]


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".csv"])
@pytest.mark.parametrize("tool", EXPORTS)
def test_each_export_gives_the_text_as_written_and_its_spans(tool, suffix, tmp_path):
    if tool in ("spaCy's training data", "Label Studio"):
        suffix = ".json"
    corpus = read_corpus(saved([EXPORTS[tool]], tmp_path / f"rows{suffix}"))
    assert [e.text for e in corpus.examples] == [TEXT] and spans_of(corpus) == SPANS
    write_rows(corpus, [None, *corpus.examples], tmp_path / "prepared.parquet")
    assert spans_of(read_corpus(str(tmp_path / "prepared.parquet"))) == SPANS


@pytest.mark.parametrize(
    "span",
    [
        [27, 99, "LOC"],
        [-1, 4, "LOC"],
        [9, 9, "PER"],
        [9, 3, "PER"],
        [9.5, 12, "PER"],
        [9, 12, None],
        "PER",
        {"start": 10, "end": 15, "label": "PER", "text": "Clara"},
    ],
)
def test_a_span_that_does_not_fit_names_its_row(span, tmp_path):
    rows = [{"text": "none", "label": []}, EXPORTS["doccano"], {"text": TEXT, "label": [span]}]
    with pytest.raises(InputError, match="Row 2 of"):
        read_corpus(saved(rows, tmp_path / "rows.jsonl"))


def test_overlaps_rejected_rows_and_unknown_types_are_counted_and_left_out(zoo):
    rows = [
        {
            "text": TEXT,
            "spans": [(9, 14, "PER"), (9, 22, "PER"), (3, 8, "DATE")],
            "answer": "accept",
        }
    ]
    audit = api.attack(
        zoo.trained("bert", "tagging"), [*rows, rows[0] | {"answer": "reject"}], **QUICK
    )
    assert audit.outcomes[["char_start", "char_end"]].values.tolist() == [[9, 21]]
    caveats = " ".join(audit.summary["caveats"])
    assert all(part in caveats for part in ("overlap another: 1.", "annotated: 1.", "DATE (1)"))


def test_entities_beside_a_label_do_not_stop_a_classifier(zoo):
    rows = [
        {"text": e.text, "label": e.label, "entities": [(0, 3, "X")]}
        for e in tiny.examples("text", 4)
    ]
    assert api.attack(zoo.trained("bert", "text"), rows, **QUICK).clean_accuracy.count == 4


def by_pipeline(pipeline, text):
    return [(e["start"], e["end"], e["entity_group"]) for e in pipeline(text)]


def originals_left(outcome):
    """Where the entity's own letters and digits are in the edited text."""
    places = list(range(len(outcome.text)))
    for edit in reversed(outcome.edits):
        places[edit["start"] : edit["end"]] = [-1] * len(edit["replacement"])
    inside = range(int(outcome.char_start), int(outcome.char_end))
    return [now for now, old in enumerate(places) if old in inside and outcome.text[old].isalnum()]


@pytest.mark.parametrize(
    ("attack", "leak"),
    [("scalpel", False), ("scalpel", True), ("cwba", False), ("deepwordbug", False)],
)
def test_the_pipeline_confirms_each_success_on_raw_text(zoo, attack, leak, tmp_path):
    model, rows = zoo.trained("bert", "tagging"), raw_rows(6)
    options = QUICK | {"attack": attack, "settings": {attack: zoo.quick_settings(attack)}}
    audit = api.attack(model, rows, leak=leak, out=tmp_path, **options)
    pipeline = hf.pipeline("token-classification", model, aggregation_strategy="first")
    assert audit.summary["errors"] == 0 < audit.success_rate.count
    for o in audit.outcomes.itertuples():
        assert o.text == rows[o.row]["text"]
        is_found = (o.char_start, o.char_end, o.label) in by_pipeline(pipeline, o.text)
        assert leak or is_found == (o.prediction == o.label)
    leaked = 0
    for o in audit.examples.itertuples():
        spans, left = by_pipeline(pipeline, o.adversarial_text), originals_left(o)
        bare = [at for at in left if not any(a <= at < b for a, b, _ in spans)]
        assert bare if leak else not left or (left[0], left[-1] + 1, o.label) not in spans
        assert re.findall(r"\s+", o.adversarial_text) == re.findall(r"\s+", o.text)
        leaked += len(bare)
    if leak:
        figures = audit.summary["attacks"][attack]
        assert (
            figures["characters_leaked"]["count"] - figures["characters_leaked_clean"]["count"]
            == leaked
        )
        assert figures["entities_leaked"]["value"] == pytest.approx(
            1 - audit.accuracy_under_attack.value
        )
        assert "Characters that leak under attack" in audit.html
    again = api.replay(tmp_path).still_fooled
    assert again.count == again.total == audit.success_rate.count


@pytest.mark.parametrize(
    ("text", "tags", "whole", "leaks"),
    [
        ("Anna Marsh left", "B-PER I-PER O", "PER", False),
        ("Anna Marsh left", "B-LOC B-PER O", "O", False),  # another type is no leak
        ("Anna Marsh left", "B-PER O O", "O", True),
        (".Anna Marsh left", "O B-PER I-PER O", "PER", False),  # the attack wrote the dot
        ("Anna Marsh-x left", "B-PER I-PER O O O", "PER", False),
        ("Anna Ma.rsh left", "B-PER I-PER O I-PER O", "O", False),
        ("Anna Ma.rsh left", "B-PER I-PER I-PER O O", "O", True),
    ],
)
def test_only_the_entitys_own_characters_count(text, tags, whole, leaks):
    offsets = [match.span() for match in re.finditer(r"\w+|\S", text)]
    best = [tiny.TAGS.index(tag) for tag in tags.split()]
    for leak, expected in ((False, whole), (True, "O" if leaks else "PER")):
        target = Target(
            0,
            "Anna Marsh left",
            "PER",
            aim=GoalSpec(leak=leak),
            char_start=0,
            char_end=10,
            is_raw=True,
        )
        assert TAGS.goal(target, tiny.TAGS).prediction(text, offsets, best) == expected


TOKENIZERS = [Subwords(tiny.tokenizer(family), 40) for family in ("bert", "gpt2", "albert")]


@given(
    st.data(),
    st.text("Aano1 \n.,'(好\u200b", min_size=2, max_size=14),
    st.booleans(),
    st.sampled_from(TOKENIZERS),
)
def test_the_margin_is_negative_just_when_the_entity_is_broken(data, text, leak, subwords):
    visible = [at for at, character in enumerate(text) if character not in " \n\u200b"]
    if not visible:
        return
    start, last = sorted(data.draw(st.sampled_from(visible)) for _ in range(2))
    row = raw_example(0, text, [TypedSpan(start, last + 1, "PER")])
    (target,) = entity_targets(row)
    assert (target.char_start, target.char_end) == (start, last + 1)
    goal = TAGS.goal(replace(target, aim=GoalSpec(leak=leak)), tiny.TAGS)
    at = data.draw(st.integers(0, len(text)))
    edit = Edit(
        at,
        min(len(text), at + data.draw(st.integers(0, 1))),
        data.draw(st.sampled_from(["", "o", "."])),
    )
    if not goal.admits_text(edited := apply_edits(text, [edit])):
        return
    assert apply_edits(text, goal.edits_to(edited)) == edited
    changed = with_text(row, edited)
    assert "".join(changed.tokens) == "".join(edited.split())
    assert len(row_spans(changed)) == len(changed.tags) and len(entity_targets(changed)) == 1
    offsets = subwords.encode([edited])[0].offsets
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    logits = torch.from_numpy(rng.normal(size=(1, len(offsets), 5)) + np.array([0.5, 0, 0, 0.5, 1]))
    margin = Margins([goal.clauses(edited, offsets)], torch.device("cpu"))(logits)
    assert (margin < 0) == goal.is_broken(
        goal.prediction(edited, offsets, logits[0].argmax(1).tolist())
    )


FORMS = {
    "triples": lambda a, b, kind: (a, b, kind),
    "GLiNER": lambda a, b, kind: {"start": a, "end": b, "label": kind, "text": "?", "score": 0.9},
    "Presidio": lambda a, b, kind: SimpleNamespace(start=a, end=b, entity_type=kind, score=0.5),
    "spaCy": lambda a, b, kind: SimpleNamespace(
        start=0, end=1, start_char=a, end_char=b, label=7, label_=kind
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_raw", [True, False])
def test_a_function_that_returns_spans_is_a_tagger(form, is_raw):
    asked = []

    def tagger(texts):
        asked.extend(texts)
        return [[FORMS[form](*span) for span in find(text)] for text in texts]

    tokens = [{"tokens": list(e.tokens), "tags": list(e.tags)} for e in tiny.examples("tagging", 3)]
    audit = api.attack(tagger, raw_rows(3) if is_raw else tokens, leak=True, **QUICK)
    assert audit.clean_accuracy.count == audit.success_rate.count == 6
    assert audit.summary["calls"] == len(asked)
    figures = audit.summary["attacks"]["scalpel"]
    assert figures["clean_f1"]["value"] == 1 and figures["characters_leaked_clean"]["value"] == 0
    assert figures["characters_leaked"]["count"] == sum(
        len(originals_left(o)) for o in audit.examples.itertuples()
    )


def test_a_function_that_hides_everything_never_leaks_and_never_finds_an_entity():
    def everything(texts):
        return [[(0, len(text), "PER"), (0, len(text), "LOC")] for text in texts]

    leaks, exact = (
        api.attack(everything, raw_rows(2), leak=leak, **QUICK) for leak in (True, False)
    )
    assert set(leaks.outcomes["status"]) == {"failed"}
    assert set(exact.outcomes["status"]) == {"already_wrong"}


def test_spans_for_rows_with_labels_and_labels_for_rows_with_spans_are_errors():
    with pytest.raises(InputError, match="gives spans, so it needs rows with spans"):
        api.attack(lambda texts: [find(text) for text in texts], [("Anna left", "good")], **QUICK)
    audit = api.attack(lambda texts: ["good"] * len(texts), raw_rows(1), **QUICK)
    assert set(audit.outcomes["reason"]) == {
        "ValueError: 'good' came back, and not a list of spans"
    }


def test_a_type_that_a_function_always_misses_counts_unless_its_types_are_named():
    def people(texts):
        return [[span for span in find(text) if span[2] == "PER"] for text in texts]

    missed, named = (
        api.attack(people, raw_rows(2), labels=given, **QUICK) for given in ([], ["PER"])
    )
    assert (missed.clean_accuracy.value, named.clean_accuracy.value) == (0.5, 1)
    assert "LOC (2)" in named.html.partition("</header>")[0]


def test_a_name_that_noise_puts_in_capitals_still_leaks():
    def lower(texts):
        return [[(*m.span(), "PER") for m in re.finditer("anna", text)] for text in texts]

    rows = [{"text": "anna", "label": [(0, 4, "PER")]}]
    found = api.noise(lower, rows, leak=True, kind="case", rate=1, draws=9, quiet=True).answers
    assert "ANNA" in set(found["noisy_text"]) and set(found["noisy_prediction"]) == {"O"}


def test_the_model_tells_whether_a_side_column_of_spans_counts(zoo):
    rows = [{"text": "Anna left", "entities": [(0, 4, "PER")], "category": "a"}]
    tagger = api.attack(lambda texts: [find(text) for text in texts], rows, **QUICK)
    classifier = api.attack(
        lambda texts: [[0.9, 0.1]] * len(texts), rows, map_label={"a": "LABEL_0"}, **QUICK
    )
    assert [audit.outcomes["prediction"][0] for audit in (tagger, classifier)] == ["PER", "LABEL_0"]
    rows = [
        {"text": "The soup is lovely", "entities": [{"start": 4, "end": 8}], "mood": "positive"}
    ]
    assert api.attack(zoo.trained("bert", "text"), rows, **QUICK).clean_accuracy.count == 1


def test_a_tagger_is_trained_and_hardened_on_spans(zoo, tmp_path):
    rows, training = raw_rows(160), {"epochs": 6, "learning_rate": 6e-3}
    api.train(zoo.base("roberta"), rows, out=tmp_path / "first", training=training, quiet=True)
    plan = {"epochs": 1}
    done = api.harden(
        tmp_path / "first", rows, out=tmp_path / "second", training=plan, limit=4, **QUICK
    )
    assert [audit.clean_accuracy.value for audit in done.audits.values()] == [1, 1]
