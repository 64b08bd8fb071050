"""Looking only at the words that differ gives the same answers as looking at the whole texts."""

import re

from hypothesis import given
from hypothesis import strategies as st

from subvert.text import differing_words

TEXTS = st.text("ab \n\x1c", max_size=8)


@given(TEXTS, TEXTS, TEXTS, TEXTS)
def test_the_stretch_holds_every_difference_and_cuts_no_word_or_space(head, old, new, tail):
    before, after = head + old + tail, head + new + tail
    start, *stretches = differing_words(before, after)
    rest = before[start + len(stretches[0]) :]
    for text, stretch in zip((before, after), stretches, strict=True):
        parts = [before[:start], stretch, rest]
        runs = [run for part in parts for run in re.findall(r"\s+|\S+", part)]
        assert runs == re.findall(r"\s+|\S+", text)


def test_one_edit_leaves_one_word():
    assert differing_words("so very good, I say", "so very goad, I say") == (8, "good,", "goad,")
