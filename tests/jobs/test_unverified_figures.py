"""A figure counts as verified only if the check really covered it, and is worded so."""

import re

import pytest
import torch
from heads import with_head

import subvert as api

QUICK = {"check_meaning": False, "quiet": True, "noise": False}
ANIMALS = ("cat", "dog", "hen", "pig", "cow", "ant")
ONLY_X = {"attack": "exhaustive", "settings": {"exhaustive": {"alphabet": "x "}}}


def always_ok(texts):
    return ["ok"] * len(texts)


def test_the_short_texts_that_a_capped_check_finishes_are_no_sample():
    def falls_late(texts):
        return ["no" if "valleus" in text else "ok" for text in texts]

    texts = [f"two {name}s" for name in ANIMALS]
    texts += [f"the wonderful {name} wanders through northern valleys" for name in ANIMALS]
    rows = [(text, "ok") for text in texts]
    audit = api.attack(falls_late, rows, preset="realistic", max_queries=60, **QUICK)
    figure = audit.summary["one_edit_accuracy"]
    assert audit.outcomes["verified"].count() == len(ANIMALS)
    assert (figure["basis"], figure["low"]) == ("upper_bound", 0)


def test_edits_that_a_function_did_not_answer_are_not_verified():
    def throttled(texts):
        known = {"buy": "spam", "hi": "ham", "hix": "ham"}
        return [known.get(text, "rate limited") for text in texts]

    rows = [("hi", "ham"), ("buy", "spam")]
    audit = api.attack(throttled, rows, to_label="spam", **ONLY_X, **QUICK)
    assert list(audit.outcomes["status"]) == ["failed"]
    assert audit.summary["one_edit_accuracy"]["basis"] == "upper_bound"


def test_the_check_reaches_the_words_that_a_defence_brings_into_the_window(zoo):
    text = "the film is " + "reallly " * 9 + "the " * 12 + "good"
    options = {"defence": "spelling", "own_predictions": True, **QUICK}
    settings = {"exhaustive": {"alphabet": "x", "protect_words": ["the", "film", "is", "reallly"]}}
    model = zoo.trained("bert", "text")
    audit = api.attack(model, [text], attack="exhaustive", settings=settings, **options)
    assert audit.outcomes["truncated"].all() and audit.outcomes["queries"].min() > 0


@pytest.mark.parametrize(("verify", "is_bound"), [("auto", False), ("none", True)])
def test_the_terminal_words_an_unverified_figure_as_a_bound(subvert, tmp_path, verify, is_bound):
    (tmp_path / "model.py").write_text("def answer(texts):\n    return ['ok'] * len(texts)\n")
    (tmp_path / "rows.csv").write_text("text,label\nhi,ok\n")
    model, flags = f"{tmp_path / 'model.py'}:answer", ["--max-edits", "1", "--verify", verify]
    out = ["--out", tmp_path / "audit", "--no-check-meaning"]
    shown = subvert("attack", model, tmp_path / "rows.csv", *out, *flags)[1]
    assert bool(re.search(r"under attack\W+at most", shown)) == is_bound
    assert ("verified: no" in subvert("try", model, "hi", *flags)[1]) == is_bound
    audit = api.attack(always_ok, [("hi", "ok")], max_edits=1, verify=verify, **QUICK)
    assert ("at most" in repr(audit)) == is_bound


def test_export_leaves_out_an_edit_that_tokens_cannot_hold(tmp_path):
    def long_words(texts):
        found = (re.finditer(r"(?<= )\S{5,}", text) for text in texts)
        return [[(*match.span(), "PER") for match in matches] for matches in found]

    rows = [
        {"tokens": ["a", "Borisov", "."], "tags": ["O", "B-PER", "O"]},
        {"tokens": ["to", "a", "Claramaria"], "tags": ["O", "O", "B-PER"]},
    ]
    options = {"attack": "exhaustive", "settings": {"exhaustive": {"alphabet": " "}}, **QUICK}
    audit = api.attack(long_words, rows, leak=True, out=tmp_path, **options)
    joined, split = audit.examples["adversarial_text"]
    assert joined == "aBorisov ."
    assert list(map(" ".join, api.export(tmp_path, data=rows)["tokens"])) == [split]


def test_every_tie_of_a_saturated_head_is_settled(zoo):
    """The first output wins a tie. So one with the last is harmless, and one with the first not."""
    network, tokenizer = with_head(zoo, {"first": (0, 0), "own": (0, 0), "last": (0, 0)})
    target = torch.tensor(tokenizer("the soupx")["input_ids"])
    length = len(tokenizer("the soup")["input_ids"])

    def tied(module, arguments, inputs, output):
        ids = inputs.get("input_ids")
        if ids is not None:
            rows = [row[row != tokenizer.pad_token_id] for row in ids]
            marks = [[row.equal(target), True, len(row) > length] for row in rows]
            output["logits"] = output["logits"] + torch.tensor(marks)
        return output

    network.register_forward_hook(tied, with_kwargs=True)
    audit = api.attack((network, tokenizer), [("the soup", "own")], **ONLY_X, **QUICK)
    assert list(audit.examples["adversarial_prediction"]) == ["first"]


def test_an_error_during_verification_is_named():
    def only_ascii(texts):
        return [{"ok": 0.9, "no": 0.1} for text in texts if text.encode("ascii")]

    summary = api.attack(only_ascii, [("hi", "ok")], max_edits=1, **QUICK).summary
    assert summary["one_edit_accuracy"]["basis"] == "upper_bound"
    assert any("UnicodeEncodeError" in caveat for caveat in summary["caveats"])


def test_a_text_that_is_too_long_to_verify_is_not_sent_in_vain():
    def few_calls(texts):
        sent.extend(texts)
        return always_ok(texts) if len(sent) < 1000 else 1 / 0

    sent, options = [], {"max_edits": 1, "settings": {"zeroe": {"tries": 2}}, **QUICK}
    audit = api.attack(few_calls, [("word " * 1100, "ok")], verify="exact", **options)
    assert audit.is_upper_bound and len(sent) < 1000


def test_the_rules_say_that_a_cap_of_one_edit_allows_no_swap():
    def rules(**options):
        audit = api.attack(always_ok, [("lovely", "ok")], preset="realistic", **options, **QUICK)
        return audit.summary["one_edit_accuracy"]["rules"]

    assert "is not tried" in rules(max_edits=1) and "is not tried" not in rules()
