"""Figures and defences that are for English do not pass for more."""

import pytest

from subvert import api
from subvert.lexicon.language import is_english, language_caveats
from subvert.tasks.reading import read_corpus

FOREIGN = [
    "Ich habe",
    "Der Film war gut.",
    "Das Essen war kalt und teuer",
    "C'est un bon film",
    "La comida es buena",
    "Palvelu oli todella hidasta",
    "Фильм очень хороший",
    "Очень хорошo сказано",  # with one Latin letter
    "这家店的iPhone很好",
]
ENGLISH = ["good", "", "12 :)", "The flim is lovley", "A lоvely café in Rio de Janeiro is open"]


@pytest.mark.parametrize("text", FOREIGN + ENGLISH)
def test_a_text_is_english_until_it_shows_otherwise(text):
    assert is_english(text) == (text in ENGLISH)


@pytest.mark.parametrize("text", [*FOREIGN, "Ottimo servizio", "хорошo"])
def test_the_defences_leave_other_languages_alone(text):
    assert api.defend(text) == text


@pytest.mark.parametrize("sample", ["dbpedia", "snips"])
def test_english_data_gets_no_caveat(sample):
    assert not language_caveats([e.text for e in read_corpus(f"sample:{sample}/test").examples])


def test_an_audit_counts_the_texts_that_are_not_english():
    def caveats(texts):
        rows = [(text, "yes") for text in texts]
        options = {"check_meaning": False, "quiet": True, "max_queries": 2}
        audit = api.attack(lambda batch: ["yes"] * len(batch), rows, **options)
        return [caveat for caveat in audit.summary["caveats"] if "English" in caveat]

    (caveat,) = caveats([*FOREIGN[2:4], "The soup is good"])
    assert caveat.startswith("2 of 3 texts")
    assert not caveats(["The soup is good"])


def test_a_defended_tagger_sees_the_language_of_the_whole_row(zoo):
    tagger = zoo.load("bert", "tagging")
    tagger.defence = api.defend
    assert tagger.defended(FOREIGN[2]) == FOREIGN[2]
    assert tagger.defended("the \u200b gardne is here") == "the \u200b garden is here"
