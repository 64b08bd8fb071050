"""Disguises against a filter: over the whole text, and counted by class."""

import pytest

import subvert
from subvert.noisy_text.drawing import WHOLE_DISGUISES, disguise

NEEDED = ["http://win.example/a", "prizes.co.uk", "bit.ly/abc", "me@win.example", "£500", "0871-22"]
SPAM = [(f"please claim this great cash prize today at stand {n}", "spam") for n in range(4)]
HAM = [(f"see you soon at gate {n}", "ham") for n in range(6)]


def keyword_filter(texts):
    """Flag a keyword, and any text that has a Cyrillic letter."""
    return ["spam" if "cash" in text or "о" in text else "ham" for text in texts]


@pytest.mark.parametrize("name", WHOLE_DISGUISES)
def test_a_disguise_covers_every_word_but_those_that_the_sender_needs(name):
    words = disguise(f"see these great offers {' '.join(NEEDED)} soon", name).split()
    assert [word for word in words if word in NEEDED] == NEEDED
    if name == "appended":
        assert len(words) == 22
    else:
        assert not {"see", "these", "great", "offers", "soon"} & set(words)


def test_noise_counts_recall_and_false_alarms_for_each_kind():
    result = subvert.noise(keyword_filter, SPAM + HAM, positive="spam", draws=1, quiet=True)
    figures = result.summary["filter"]
    kinds = {each["kind"]: each for each in figures["by_kind"]}

    def shares(rates):
        return rates["recall"]["value"], rates["false_alarms"]["value"]

    assert shares(figures) == shares(kinds["appended"]) == (1, 0)
    assert shares(kinds["spaced"]) == shares(kinds["leetspeak"]) == (0, 0)
    assert shares(kinds["lookalike"]) == (1, 1)
    assert (kinds["spaced"]["rate"], kinds["swap"]["rate"]) == (1, 0.1)
    assert "c a s h" in kinds["spaced"]["example"][1] and kinds["appended"]["example"] is None
    assert "False alarms" in result.markdown and "c a s h" in result.markdown


def test_a_rate_that_the_user_gives_holds_for_a_disguise():
    options = {"positive": "spam", "kind": "spaced", "rate": 0.2, "quiet": True}
    assert subvert.noise(keyword_filter, SPAM, **options).answers["words_changed"].max() == 2
