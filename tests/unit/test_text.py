import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from subvert import text
from subvert.records import Edit
from subvert.tasks.tagging.tags import entities
from subvert.text import splits_an_emoji
from subvert.training.robust import combined

texts = st.text(alphabet="ab é\u0301👩\u200d这İ", max_size=14)


@given(texts, texts)
def test_edits_rebuild_the_new_text_at_the_least_cost(before, after):
    edits = text.edits_between(before, after)
    assert text.apply_edits(before, edits) == after
    cost = sum(max(end - start, len(new)) for start, end, new in edits)
    singles = text.single_character_edits(edits)
    assert cost == text.edit_distance(before, after) == len(singles)
    assert text.apply_edits(before, singles) == after


def test_no_edits_give_the_input():
    original = "The U.K. edition (v2.1) isn't  worth £9.99\u00a0!"
    assert text.apply_edits(original, []) == original


@pytest.mark.parametrize("edits", [[(0, 2, "x"), (1, 3, "y")], [(2, 9, "")], [(-1, 0, "x")]])
def test_impossible_edits_are_refused(edits):
    with pytest.raises(ValueError, match="overlaps another or leaves"):
        text.apply_edits("abcd", [Edit(*edit) for edit in edits])


@pytest.mark.parametrize(
    ("sentence", "words"),
    [
        ("isn't (good)", ["isn", "t", "good"]),
        ("cafe\u0301 ok", ["cafe\u0301", "ok"]),
        ("ok 👩\u200d🍳 1\ufe0f\u20e3 ok", ["ok", "ok"]),
        ("面很好ok", ["面", "很", "好", "ok"]),
    ],
)
def test_words(sentence, words):
    assert [sentence[start:end] for start, end in text.word_spans(sentence)] == words


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        ("superb cast and a tight plot", "sup erb cast and a tight plot", (1, 6)),
        ("superb cast", "superbcast", (1, 2)),
        ("superb cast", "xsuperb casts", (2, 2)),
        ("Room 4 x 5", "Room 4 × 5", (1, 4)),
        ("这家店的面很好吃", "这家店的面很x吃", (1, 8)),
    ],
)
def test_changed_words_are_counted_on_the_original(before, after, counts):
    assert text.count_changed_words(before, text.edits_between(before, after)) == counts


@given(st.lists(st.text(alphabet="ab ", max_size=4), min_size=1, max_size=5))
def test_token_spans_follow_edits_inside_tokens(tokens):
    edited = [token.replace("a", "xyz") for token in tokens]
    joined = " ".join(edited)
    assert [joined[start:end] for start, end in text.token_spans(tokens, joined)] == edited


@given(st.lists(st.sampled_from(["O", "B-A", "I-A", "B-B", "I-B"]), max_size=8))
def test_entities_agree_with_seqeval(tags):
    assert entities(tags) == [(kind, start, last + 1) for kind, start, last in get_entities(tags)]


@pytest.mark.parametrize(
    ("text", "split"),
    [
        ("o 👩\u200d🍳 👩 🇳🇴 1\ufe0f\u20e3", False),
        ("ok  👩  1", False),
        ("ok 👩\u200da 👩 🇳🇴 1\ufe0f\u20e3", True),
        ("ok 👩\u200d🍳 👩 🇳x🇴 1\ufe0f\u20e3", True),
        ("ok 👩\u200d🍳 👩 🇳🇴 2\ufe0f\u20e3", True),
    ],
)
def test_an_emoji_of_several_code_points_stays_or_goes_whole(text, split):
    assert splits_an_emoji("ok 👩\u200d🍳 👩 🇳🇴 1\ufe0f\u20e3", text) == split


def test_hardening_combines_edits_in_different_words_only():
    versions = ["a fone old film", "a fin old film", "a fine old fi1m", "a fineold film"]
    assert combined("a fine old film", versions) == "a fone old fi1m"
