"""One reading of every tag scheme, in the data and in the model."""

import numpy as np
import pytest
import torch
from goals import goal_for
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval import scheme
from seqeval.metrics.sequence_labeling import get_entities

from subvert.data.corpus import Corpus
from subvert.errors import InputError
from subvert.models.margins import Margins
from subvert.records import Example, Target, Task
from subvert.tasks.catalogue import targets_of
from subvert.tasks.tagging.matching import in_model_scheme, match_tags, proxy_tags
from subvert.tasks.tagging.tags import UNTYPED, entities, entities_of, read_tags
from subvert.text import token_spans

# The prefix of a lone token, and of a longer entity's first, inner and last tokens.
SCHEMES = {"IOB2": "BBII", "IOE2": "EIIE", "IOBES": "SBIE", "BILOU": "UBIL"}
TAGGED = "B-PER I-PER O B-LOC I-LOC O"
TWO = [("PER", 0, 2), ("LOC", 3, 5)]
IOB2 = ("O", "B-LOC", "I-LOC", "B-PER", "I-PER")
NAMELESS = tuple(f"LABEL_{index}" for index in range(5))
chunks = st.lists(st.tuples(st.sampled_from(["", "A", "B"]), st.integers(1, 4)), min_size=1)


def written(chunks, name):
    lone, first, inner, last = SCHEMES[name]
    tags = []
    for kind, length in chunks:
        prefixes = [lone] if length == 1 else [first, *[inner] * (length - 2), last]
        tags += [f"{prefix}-{kind}" if kind else "O" for prefix in prefixes]
    return tags


def tagset(prefixes):
    return ("O", *(f"{prefix}-{kind}" for kind in "AB" for prefix in dict.fromkeys(prefixes)))


def corpus(tags, declared=()):
    tags = tuple(tags.split() if isinstance(tags, str) else tags)
    tokens = ("x",) * len(tags)
    row = Example(0, " ".join(tokens), tokens=tokens, tags=tags)
    return Corpus("rows", Task.TAGGING, [row], declared)


def spans(match):
    return [(t.label, t.token_start, t.token_end) for t in targets_of(match.corpus)]


@given(st.lists(st.sampled_from(tagset("BIES")), max_size=10))
def test_any_sequence_reads_as_in_seqeval(tags):
    expected = [(kind, start, last + 1) for kind, start, last in get_entities(tags)]
    assert entities(tags) == expected
    assert entities([tag.replace("E-", "L-").replace("S-", "U-") for tag in tags]) == expected


@given(st.lists(st.sampled_from("BIESO"), max_size=10))
def test_untyped_tags_read_as_in_seqeval(tags):
    assert entities(tags) == [(UNTYPED, start, last + 1) for _, start, last in get_entities(tags)]


@given(chunks, st.sampled_from(list(SCHEMES)), st.sampled_from(list(SCHEMES)))
def test_data_in_one_scheme_meets_a_model_in_another(chunks, ours, theirs):
    tags, labels = written(chunks, ours), tagset(SCHEMES[theirs])
    strict = scheme.Tokens(tags, getattr(scheme, ours)).entities
    match = match_tags(corpus(tags), labels, "m")
    assert spans(match) == [(entity.tag, entity.start, entity.end) for entity in strict]
    assert not match.corpus.caveats
    (taught,) = in_model_scheme(match.corpus, labels, "m").examples
    assert list(taught.tags) == written(chunks, theirs)


@settings(max_examples=400)
@given(
    st.sampled_from(
        [*map(tagset, ["I", "BI", "IE", "BIES", "BILU"]), ("O", "A", "B"), ("A", "C"), tuple("OBI")]
    ),
    st.integers(0, 4),
    st.integers(1, 3),
    st.integers(0, 10**6),
    st.floats(0, 4),
)
def test_a_margin_is_negative_just_when_the_whole_rows_reading_loses_the_entity(
    labels, start, length, seed, lean
):
    tokens, edited = ("a", "b c", "d", "e", "f"), "aa b cc d eee f"
    kind, end = read_tags(labels)[labels[1]].type, min(start + length, len(tokens))
    goal = goal_for(Target(0, " ".join(tokens), kind, None, True, tokens, start, end), labels)
    tags, offsets = [read_tags(labels)[x] for x in labels], token_spans(tokens, edited)
    logits = torch.tensor(np.random.default_rng(seed).normal(size=(len(tokens), len(labels))))
    logits[start:end, [tag.type == kind for tag in tags]] += lean
    best = logits.argmax(-1).tolist()
    kept = (kind, start, end) in entities_of([tags[index] for index in best])
    margin = Margins([goal.clauses(edited, offsets)], torch.device("cpu"))(logits[None]).item()
    assert (margin > 0) == kept == (not goal.is_broken(goal.prediction(edited, offsets, best)))


@pytest.mark.parametrize(
    ("tags", "labels", "told", "expected", "caveat"),
    [
        ("I-PER I-PER O I-LOC I-LOC O", IOB2, {}, TWO, ""),
        ("I-PER B-PER I-LOC", IOB2, {}, [("PER", 0, 1), ("PER", 1, 2), ("LOC", 2, 3)], ""),
        ("b_per i_per o B-loc I-loc O", IOB2, {}, TWO, ""),
        ("PER-B PER-I O LOC-B LOC-I O", IOB2, {}, TWO, ""),
        ("B-PER I-PER 0 B-LOC I-LOC 0", IOB2, {}, TWO, "it is read as O"),
        ("3 4 0 1 2 0", IOB2, {}, TWO, ""),
        ("3 4 0 1 2 0", NAMELESS, dict(zip(IOB2, NAMELESS, strict=True)), TWO, ""),
        (TAGGED, NAMELESS, dict(zip(IOB2, "01234", strict=True)), TWO, ""),
        (TAGGED, (*NAMELESS, "LABEL_5"), dict(zip(IOB2, "01234", strict=True)), TWO, "'LABEL_5'"),
        (
            TAGGED,
            ("no", "at", "at2", "who", "who2"),
            dict(zip(IOB2, "01234", strict=True)),
            TWO,
            "",
        ),
        (TAGGED, ("O", "PER", "LOC"), {}, TWO, "a run of one tag"),
        ("PER PER O LOC LOC O", IOB2, {}, TWO, "a run of one tag"),
        ("PER PER", ("O", "PER"), {}, [("PER", 0, 2)], "a run of one tag"),
        ("E-MAIL NAME", ("O", "E-MAIL", "NAME"), {}, [("E-MAIL", 0, 1), ("NAME", 1, 2)], "a run"),
        ("N N S", ("N", "S"), {}, [("N", 0, 1), ("N", 1, 2), ("S", 2, 3)], "each token"),
        ("B I O B I O", tuple("BIO"), {}, [(UNTYPED, 0, 2), (UNTYPED, 3, 5)], ""),
        ("B I O B I O", IOB2, {}, [(UNTYPED, 0, 2), (UNTYPED, 3, 5)], "types are ignored"),
        ("I-PER I-LOC", tuple("BIO"), {}, [(UNTYPED, 0, 1), (UNTYPED, 1, 2)], "types are ignored"),
        ("B-person E-person S-X", IOB2, {"person": "PER", "S-X": "O"}, TWO[:1], ""),
        ("B-person E-person", IOB2, {"B-person": "B-PER"}, TWO[:1], ""),
    ],
)
def test_spans_come_from_the_datas_tags(tags, labels, told, expected, caveat):
    match = match_tags(corpus(tags), labels, "m", told)
    assert spans(match) == expected
    assert [caveat in said for said in match.corpus.caveats] == [True] * bool(caveat)


def test_nameless_outputs_take_the_datas_tags():
    assert match_tags(corpus(TAGGED, IOB2), NAMELESS, "m").names == dict(
        zip(NAMELESS, IOB2, strict=True)
    )
    told = {"O": "0", "B-PER": "1", "S-PER": "1", "I-PER": "2", "E-PER": "2"}
    names = match_tags(corpus("B-PER E-PER O S-PER"), NAMELESS[:3], "m", told).names
    assert list(map(names.get, NAMELESS[:3])) == ["O", "B-PER", "I-PER"]


@pytest.mark.parametrize(
    ("tags", "labels", "told", "message"),
    [
        ("3 4 0", NAMELESS, {}, "Nothing says which tags"),
        ("3 4 0", tuple("01234"), {}, "Nothing says which tags"),
        ("3 4 0", NAMELESS, {"0": "LABEL_0", "3": "LABEL_3", "4": "LABEL_4"}, "Nothing says"),
        ("", NAMELESS, {"O": "LABEL_0"}, "Nothing says which tags"),
        ("B-PER", NAMELESS, {"B-PER": "LABEL_3"}, "O included"),
        (TAGGED, NAMELESS, {}, "does not know: 'B-LOC', 'B-PER', 'I-LOC', 'I-PER', 'O'"),
        ("B-ORG O", IOB2, {}, "does not know: 'B-ORG'"),
        ("0 7", IOB2, {}, "does not know: '7'"),
        ("B-X I-X", IOB2, {"B-X": "B-PER", "I-X": "I-LOC"}, "as two types"),
    ],
)
def test_tags_that_cannot_be_read_stop_the_run(tags, labels, told, message):
    with pytest.raises(InputError, match=message):
        match_tags(corpus(tags), labels, "m", told)


def test_a_typed_model_cannot_learn_from_untyped_tags():
    match = match_tags(corpus("B I O"), IOB2, "m")
    with pytest.raises(InputError, match="cannot learn"):
        in_model_scheme(match.corpus, [match.names.get(label, label) for label in IOB2], "m")


def test_a_proxy_may_use_another_scheme_but_no_other_types():
    assert proxy_tags(("U-per", "O", "L-loc"), IOB2, {}) == ("S-PER", "O", "E-LOC")
    assert proxy_tags(("O", "B-PER"), IOB2, {}) is None


def test_a_goal_reads_only_the_tokens_near_its_entity(monkeypatch):
    tokens, walked = tuple(f"w{index}" for index in range(2000)), []
    text, offsets = " ".join(tokens), token_spans(tokens, " ".join(tokens))[:40]
    monkeypatch.setattr(
        "subvert.tasks.tagging.goal.token_spans",
        lambda some, text: walked.append(len(some)) or token_spans(some, text),
    )
    for start in range(0, 2000, 20):
        goal = goal_for(Target(0, text, "PER", None, True, tokens, start, start + 2), IOB2)
        goal.clauses(f"{text}s", offsets)
        assert goal.prediction(text, offsets, [0] * 40) == ("O" if start < 40 else None)
    assert sum(walked) <= 2000 + 100 * 4
