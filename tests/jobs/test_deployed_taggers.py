"""Every verdict on a tagging pipeline is the pipeline's own, however it finds words."""

import string

import pytest
import tiny
import transformers as hf
from toy_files import write_rows

from subvert import api

QUICK = {"check_meaning": False, "quiet": True, "max_queries": 25, "noise": False}
TEXTS = (
    "today\nAnna visits Oslo",
    "today (Anna) visits Oslo",
    "today,Anna visits\tOslo",
    "An\u200bna visits Os\u0301lo",
    "Annax visits Oslob",
    "Anna visits Oslo",
    "today Anna visits Oslo",
)
pytestmark = pytest.mark.filterwarnings("ignore:Tokenizer does not support real words")


def row_of(text):
    person, place = text.index("An"), text.index("Os")
    end = text.index("na", person) + 2 + ("Annax" in text)
    return {"text": text, "label": [[person, end, "PER"], [place, len(text), "LOC"]]}


def leaks(pipeline, text, start, end):
    spans = [range(entity["start"], entity["end"]) for entity in pipeline(text)]
    letters = (at for at in range(start, end) if text[at].isalnum())
    return any(all(at not in span for span in spans) for at in letters)


@pytest.mark.parametrize(
    ("family", "strategy"),
    [
        ("roberta", "first"),
        ("roberta", "simple"),
        ("albert", "first"),
        ("bert", "simple"),
        ("bert", "none"),
        ("bert", "max"),
        ("bert", "average"),
        ("bert", "first"),
    ],
)
def test_an_entity_leaks_just_when_the_pipeline_leaves_it_untagged(zoo, family, strategy):
    pipeline = hf.pipeline("ner", zoo.trained(family, "tagging"), aggregation_strategy=strategy)
    audit = api.attack(pipeline, list(map(row_of, TEXTS)), leak=True, **QUICK)
    outcomes = list(audit.outcomes.itertuples())
    expected = [leaks(pipeline, o.text, o.char_start, o.char_end) for o in outcomes]
    assert [o.status == "already_wrong" for o in outcomes] == expected
    assert audit.summary["errors"] == 0 and "gradients" in audit.summary["model"]["level"]
    # Estimates read each word's first piece, so they guide only a pipeline that does the same.
    reads_first_pieces = (family, strategy) == ("bert", "first")
    assert ("estimates" in audit.summary["model"]["level"]) == reads_first_pieces
    assert reads_first_pieces or not audit.outcomes["partial_passes"].any()


@pytest.mark.parametrize("attack", ["scalpel", "cwba"])
@pytest.mark.parametrize("strategy", ["simple", "average"])
def test_the_pipeline_confirms_each_success(zoo, strategy, attack):
    pipeline = hf.pipeline("ner", zoo.trained("bert", "tagging"), aggregation_strategy=strategy)
    rows = [{"tokens": e.tokens, "tags": e.tags} for e in tiny.examples("tagging", 3)]
    settings = {attack: zoo.quick_settings(attack)}
    audit = api.attack(pipeline, rows, attack=attack, settings=settings, **QUICK)
    assert audit.summary["errors"] == 0 < audit.success_rate.count
    for o in audit.examples.itertuples():
        text = o.adversarial_text
        entity = " ".join(text.split(" ")[o.token_start : o.token_end])
        found = [(text[e["start"] : e["end"]], e["entity_group"]) for e in pipeline(text)]
        assert (entity, o.label) not in found


def test_two_strategies_are_two_models(zoo):
    def fingerprint(strategy):
        pipeline = hf.pipeline("ner", zoo.trained("bert", "tagging"), aggregation_strategy=strategy)
        return api.attack(pipeline, [row_of(TEXTS[-1])], **QUICK).summary["model"]["fingerprint"]

    assert fingerprint("first") == fingerprint("first") != fingerprint("simple")


def test_a_hardened_tagger_is_judged_behind_the_same_pipeline(zoo, tmp_path):
    pipeline = hf.pipeline("ner", zoo.trained("bert", "tagging"), aggregation_strategy="simple")
    train, test = (write_rows(tmp_path / f"{n}.jsonl", "tagging", n, seed=n) for n in (8, 2))
    plan = {"epochs": 1, "max_clean_loss": 1}
    options = QUICK | {"max_queries": 4, "max_edits": 2}
    result = api.harden(pipeline, train, test=test, out=tmp_path / "m", training=plan, **options)
    assert {audit.summary["model"]["level"] for audit in result.audits.values()} == {"gradients"}


@pytest.mark.parametrize("options", [{}, {"stride": 4}])
def test_words_that_a_pipeline_returns_as_untagged_still_leak(zoo, options):
    model, given = zoo.trained("bert", "tagging"), {"aggregation_strategy": "first", **options}
    pipeline = hf.pipeline("ner", model, ignore_labels=[], **given)
    rows = [{"text": "Anna visits Oslo", "label": [[0, 4, "PER"], [5, 11, "PER"]]}]
    outcomes = api.attack(pipeline, rows, leak=True, **QUICK).outcomes.sort_values("char_start")
    assert list(outcomes["prediction"]) == ["PER", "O"]


def test_numbered_labels_are_grouped_by_the_tags_that_they_stand_for(zoo):
    pipeline = hf.pipeline("ner", zoo.trained("bert", "tagging"), aggregation_strategy="simple")
    config = pipeline.model.config
    mapping = {tag: f"LABEL_{index}" for index, tag in config.id2label.items()}
    config.id2label, config.label2id = {i: f"LABEL_{i}" for i in config.id2label}, None
    rows = [{"tokens": e.tokens, "tags": e.tags} for e in tiny.examples("tagging", 6)]
    assert api.attack(pipeline, rows, map_label=mapping, **QUICK).clean_accuracy.value == 1


def test_an_entity_that_one_edit_leaks_through_the_pipeline_is_no_survivor(zoo):
    model, text = zoo.trained("roberta", "tagging"), "today Anna visits Oslo"
    pipeline = hf.pipeline("ner", model, aggregation_strategy="simple")
    options = QUICK | {"max_queries": None, "max_edits": 1}
    audit = api.attack(pipeline, [row_of(text)], leak=True, **options)
    statuses = {
        o.status
        for o in audit.outcomes.itertuples()
        for at in [o.char_start]
        for letter in string.ascii_lowercase
        if leaks(pipeline, text[:at] + letter + text[at + 1 :], at + 1, o.char_end)
    }
    assert statuses == {"success"}
