import numpy as np
import pytest
import tiny
import torch
from goals import goal_for
from hypothesis import given
from hypothesis import strategies as st

from subvert.models.inputs.subwords import Subwords
from subvert.models.margins import Margins
from subvert.records import Edit, GoalSpec, Score, Target
from subvert.tasks.tagging.goal import first_pieces
from subvert.text import token_spans

TOKENS = ("Ferries", "leave", "Port", "Alder", ".")
TEXT = " ".join(TOKENS)


def entity_goal(start=2, end=4, first_tag=False):
    aim = GoalSpec(first_tag=first_tag)
    return goal_for(Target(0, TEXT, "LOC", None, True, TOKENS, start, end, aim), tiny.TAGS)


def margin(goal, offsets, logits):
    return Margins([goal.clauses(TEXT, offsets)], torch.device("cpu"))(logits[None]).item()


def test_a_class_margin_is_the_lead_over_the_best_other():
    goal = goal_for(Target(0, TEXT, "b"), ("a", "b", "c"))
    assert margin(goal, (), torch.tensor([[1.0, 4.0, 2.5]])) == 1.5


@given(st.integers(0, 4), st.integers(1, 3), st.integers(0, 10**6), st.floats(0, 4), st.booleans())
def test_an_entity_margin_is_negative_just_when_the_entity_is_lost(
    start, length, seed, lean, first
):
    end = min(start + length, len(TOKENS))
    goal, offsets = entity_goal(start, end, first), token_spans(TOKENS, TEXT)
    logits = torch.tensor(np.random.default_rng(seed).normal(size=(5, len(tiny.TAGS))))
    logits[start:end, tiny.TAGS.index("I-LOC")] += lean
    kept = goal.prediction(TEXT, offsets, logits.argmax(-1).tolist()) == "LOC"
    assert (margin(goal, offsets, logits) > 0) == kept


@pytest.mark.parametrize(
    ("tags", "whole", "first"),
    [
        ("O O B-LOC I-LOC O", "LOC", "LOC"),
        ("O O B-LOC O O", "O", "LOC"),
        ("O O B-LOC I-LOC I-LOC", "O", "LOC"),
        ("O O O B-LOC O", "O", "O"),
        ("O B-LOC I-LOC I-LOC O", "O", "O"),
    ],
)
def test_the_papers_goal_asks_only_for_the_first_tag(tags, whole, first):
    best, offsets = [tiny.TAGS.index(tag) for tag in tags.split()], token_spans(TOKENS, TEXT)
    found = [entity_goal(first_tag=f).prediction(TEXT, offsets, best) for f in (False, True)]
    assert found == [whole, first]


def test_an_entity_pushed_out_of_the_window_is_not_broken():
    goal, offsets = entity_goal(), token_spans(TOKENS, TEXT)[:3]
    assert margin(goal, offsets, torch.zeros(3, len(tiny.TAGS))) > 0
    assert goal.prediction(TEXT, offsets, [0, 0, 0]) is None


@pytest.mark.parametrize("token", ["Po rt", "", "\u200b", "Po\u00a0rt", "Po\trt", "\u0301"])
def test_a_token_may_not_be_split_emptied_or_hidden(token):
    assert entity_goal().admits_text(TEXT.replace("Port", "Po-rt"))
    assert not entity_goal().admits_text(TEXT.replace("Port", token))


def test_a_space_may_not_move():
    assert not entity_goal().admits_edit(Edit(17, 19, " t"))


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_each_token_is_read_at_its_first_piece(family):
    tokens = ("Zq", "visits", "Po-rt", "😀", "Alder", "9")
    text, tokenizer = " ".join(tokens), tiny.tokenizer(family)
    (encoding,) = Subwords(tokenizer, tiny.WINDOW).encode([text])
    words = [f" {t}" if family == "roberta" and i else t for i, t in enumerate(tokens)]
    word_ids = tokenizer(words, is_split_into_words=True).word_ids()
    expected = [word_ids.index(index) for index in range(len(tokens))]
    assert first_pieces(token_spans(tokens, text), encoding.offsets) == expected


def test_log_odds_give_the_true_labels_probability():
    logits = torch.tensor([[[1.0, 2.0, 1.5]]])
    clauses = goal_for(Target(0, "text", "b"), ("a", "b", "c")).clauses("text", ())
    log_odds = Margins([clauses], torch.device("cpu")).log_odds(logits).item()
    assert abs(Score(0.5, log_odds).probability - logits.softmax(-1)[0, 0, 1].item()) < 1e-6
