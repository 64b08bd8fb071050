"""`subvert tricks`: one change for many texts, judged on rows that the search never saw."""

import json

import numpy as np
import pandas as pd
import pytest
import transformers as hf
from toy_files import write_rows
from toy_filter import ROWS, SPAM, labels, scores, write_filter

import subvert as api
from subvert.errors import InputError
from subvert.lexicon.tables import vulgar_words
from subvert.noisy_text.tricks import Trick, TrickKind, read_tricks

FILTER = {"positive": "spam", "quiet": True}
FILLER = "one two three four five six seven eight nine ten eleven twelve thirteen"


def by_kind(found):
    return {trick.kind: trick for trick in found.tricks}


@pytest.mark.parametrize("model", [scores, labels])
def test_each_kind_gets_unseen_spam_through_and_is_counted_as_by_hand(model):
    sent = []
    found = api.tricks(lambda texts: sent.extend(texts) or model(texts), ROWS, **FILTER)
    searched = set(found.conditions.searched_rows)
    unseen = [r["text"] for n, r in enumerate(ROWS) if r["label"] == "spam" and n not in searched]
    assert set(by_kind(found)) == set(TrickKind) and len(unseen) == len(SPAM) // 2
    for trick in found.tricks:
        caught = labels([trick.apply(text) for text in unseen]).count("spam")
        assert (trick.recall.count, trick.recall.total) == (caught, len(unseen))
        assert trick.clean_recall.value == 1 and trick.recall.value <= 0.2
        assert len(trick.words) <= 6
    # Each text ends in its own number. An unseen one is sent only clean, and under the results.
    for text in unseen:
        versions = {each for each in sent if text.split()[-1] in each.split()}
        assert versions == {text, *(trick.apply(text) for trick in found.tricks)}


def test_a_score_that_one_word_cannot_move_still_guides_the_search():
    def confident(texts):
        chances = (min(answer["spam"], 0.7) for answer in scores(texts))
        return [{"spam": chance, "ham": 1 - chance} for chance in chances]

    # Every harmless text now has words that seem likelier than the one that works.
    rows = [r | {"text": f"{r['text']} {FILLER}"} if r["label"] == "ham" else r for r in ROWS]
    found = api.tricks(confident, rows, max_words=3, **FILTER)
    assert by_kind(found)[TrickKind.APPENDED].recall.value == 0


def test_a_model_that_no_trick_fools_keeps_its_recall():
    def steady(texts):
        return ["spam" if any(c.isdigit() for c in text) else "ham" for text in texts]

    assert {trick.recall.value for trick in api.tricks(steady, ROWS, **FILTER).tricks} == {1}


def test_without_a_positive_label_each_class_is_searched():
    found = api.tricks(scores, ROWS, max_words=3, quiet=True)
    appended = {t.label: t for t in found.tricks if t.kind is TrickKind.APPENDED}
    assert appended["ham"].recall.value < 0.5 and set(appended) == {"ham", "spam"}
    assert max(len(trick.words) for trick in found.tricks) <= 3


def test_copies_of_a_searched_row_do_not_judge():
    found = api.tricks(scores, ROWS * 3, **FILTER)
    seen = {(ROWS * 3)[row]["text"] for row in found.conditions.searched_rows}
    assert found.best.recall.total == 3 * (len(SPAM) - len(seen))


@pytest.mark.parametrize("model", [scores, labels])
@pytest.mark.parametrize("cap", [400, 2500])
def test_max_calls_is_kept_and_every_row_is_still_judged(model, cap):
    sent = []
    found = api.tricks(lambda t: sent.extend(t) or model(t), ROWS, max_calls=cap, **FILTER)
    assert len(sent) == found.conditions.calls <= cap
    assert {trick.recall.total for trick in found.tricks} == {len(SPAM) // 2}


def test_too_few_calls_or_rows_are_refused():
    with pytest.raises(InputError, match="max_calls of at least"):
        api.tricks(scores, ROWS, max_calls=100, **FILTER)
    with pytest.raises(InputError, match="nothing to search"):
        api.tricks(scores, [ROWS[0], ROWS[-1]], **FILTER)


def test_an_error_is_not_a_text_that_got_through():
    def refusing(texts):
        if any(not text.isascii() for text in texts):
            raise ValueError("only ASCII")
        return labels(texts)

    found = api.tricks(refusing, ROWS, **FILTER)
    assert all(trick.apply(text).isascii() for trick in found.tricks for text in SPAM)


def test_no_trick_has_a_vulgar_word_however_well_it_works():
    rude = min(vulgar_words())
    rows = [row | {"text": row["text"].replace("lunch", rude)} for row in ROWS]
    found = api.tricks(
        lambda texts: scores([t.replace(rude, "lunch") for t in texts]), rows, **FILTER
    )
    assert set(by_kind(found)[TrickKind.APPENDED].words) == {"sorry"}


def test_a_substitution_keeps_links_and_numbers():
    trick = Trick(TrickKind.SUBSTITUTED, "spam", letters={"e": "3", "E": "3", "p": "р"})
    text = "FREE prize 150p at www.example.com/2e or me@example.org, see"
    assert trick.apply(text) == "FR33 рriz3 150p at www.example.com/2e or me@example.org, s33"


@pytest.mark.parametrize("defence", [(), "unicode"])  # a defence rules estimates out
def test_a_network_is_searched_by_its_gradients(zoo, defence, tmp_path):
    folder = zoo.trained("bert", "text")
    frame = pd.read_csv(write_rows(tmp_path / "rows.csv", "text", 40))
    label = frame["label"][0]
    found = api.tricks(folder, frame, positive=label, max_words=3, defence=defence, quiet=True)
    trick = by_kind(found)[TrickKind.PREFIXED]
    assert trick.recall.value < trick.clean_recall.value / 2
    texts = frame["text"][found.conditions.searched_rows]
    said = hf.pipeline("text-classification", folder)([trick.apply(text) for text in texts])
    assert np.sum([answer["label"] == label for answer in said]) == trick.searched_recall.count


def test_a_tagger_is_refused(zoo, tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", "tagging", 8)
    with pytest.raises(InputError, match="tagger"):
        api.tricks(zoo.trained("bert", "tagging"), rows, quiet=True)


def test_the_command_saves_tricks_that_can_be_read_again(subvert, tmp_path):
    model, data = write_filter(tmp_path)
    command = ("tricks", model, data, "--positive", "spam", "--out", tmp_path / "out")
    assert subvert(*command)[0] == 0
    saved = json.loads((file := tmp_path / "out/tricks.json").read_text())
    assert (saved["kind"], saved["format_version"]) == ("tricks", 1)
    again = api.tricks(scores, ROWS, **FILTER).tricks
    assert [t.apply(SPAM[0]) for t in read_tricks(file)] == [t.apply(SPAM[0]) for t in again]
    with pytest.raises(InputError, match="in the way"):
        api.tricks(model, data, out=tmp_path / "out", **FILTER)
    file.write_text(json.dumps(saved | {"format_version": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        read_tricks(file)
