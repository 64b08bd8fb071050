import json
import pickle
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

import subvert as api
from subvert.errors import InputError
from subvert.lexicon.known_words import KnownWords
from subvert.lexicon.vocabulary import FILE_NAME, Vocabulary, Writing

WORDS = KnownWords.learn(["Okta SSO is down", "our Okta SSO is slow", "a zorbly day"])
READ = Vocabulary(WORDS, Writing("[MASK]", keeps_case=False))


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("A lovley, wonder ful film!", "a lovely wonderful film"),
        ("thefilm was b0ring", "the film was boring"),
        ("l\u043ev\u200bely ｆｉlm", "lovely film"),
        ("f r e e m o n e y now", "free money now"),
        ("it is n't good, and not able", "it isn't good and not able"),
        ("Call 0800 123 for $4.50 or 20% off", "call 0800 123 for $4.50 or 20% off"),
        ("won 6-4 6-3, and $1.5m on the 2nd", "won 6 4 6 3 and $1.5m on the 2nd"),
        ("it was nit good", "it was [MASK] good"),
        ("xqzvw and qqqq zzzz", "[MASK] and [MASK]"),
        ("our Otka SSO", "our okta sso"),
        ("a zorbly day", "a [MASK] day"),  # one text is too few to make a word known
        ("!!!", ""),
    ],
)
def test_a_text_is_read_as_known_words(text, reading):
    assert READ(text) == reading


def test_a_cased_model_with_no_mask_gets_capitals_and_loses_unclear_words():
    read = Vocabulary(WORDS, Writing("", keeps_case=True))
    assert read("A Lovley xqzvw FILM") == "A Lovely FILM"
    assert read("!!!") == read("xqzvw") == "."


def test_it_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(READ))("Otka xqzvw") == "okta [MASK]"


@given(st.data())
def test_one_edit_changes_only_a_few_words_of_the_reading(data):
    some = "a i not able good in to film xqzvw 12 qq wonder ful , n't is Это"
    text = " ".join(data.draw(st.lists(st.sampled_from(some.split()), min_size=30, max_size=40)))
    at = data.draw(st.integers(0, len(text)))
    new = data.draw(st.sampled_from(["", " ", "e", "'", "1", "é", "\u200b", "面"]))
    edited = text[:at] + new + text[at + data.draw(st.integers(0, 1)) :]
    assert Levenshtein.distance(READ(text).split(), READ(edited).split()) <= 6


def test_the_saved_file_reads_alike_without_torch(tmp_path):
    (tmp_path / FILE_NAME).write_text(READ.as_json())
    code = "import subvert, sys; print(subvert.front_end(sys.argv[1])('Otka xqzvw'))"
    code += "; assert 'torch' not in sys.modules"
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert printed == "okta [MASK]\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (READ.as_json()[:999], "is damaged"),
        ("[]", "is damaged"),
        (json.dumps({"format_version": 99}), "version"),
        (None, "has no front end"),
    ],
    ids=["cut", "list", "newer", "missing"],
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / FILE_NAME).write_text(content)
    with pytest.raises(InputError, match=message):
        api.front_end(tmp_path)
