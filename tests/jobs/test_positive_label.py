"""A threshold on one label, on every kind of model, checked against the plain model."""

import numpy as np
import pandas as pd
import pytest
import tiny
import transformers as hf
from heads import outputs, with_head
from typer.testing import CliRunner

import subvert
from subvert.cli import app

ROWS = [(example.text, example.label) for example in tiny.examples("text", 8, seed=3)]
TEXTS = [text for text, _ in ROWS]
MULTI = "multi_label_classification"
TWO = {"negative": (-0.2, 0), "positive": (0.2, 0)}
THREE = {"unsure": (0, 0.5), "negative": (-0.3, 0), "positive": (0.3, 0)}
SETS = {"cold": (-0.3, 0), "negative": (-0.3, 0), "always": (0, 4)}
MAIL = [("win cash now", "spam"), ("cash for lunch", "ham"), ("see you soon", "ham")]


def attack(model, rows, **options):
    usual = {"check_meaning": False, "noise": False, "quiet": True, "max_queries": 40}
    return subvert.attack(model, rows, **usual | options)


def clean_answers(model, rows, **options):
    outcomes = attack(model, rows, max_queries=0, **options).outcomes.sort_values("row")
    return list(outcomes["prediction"])


def spam_chance(text):
    return 0.05 + 0.15 * sum(word in text.split() for word in ("win", "cash", "now"))


def mail_filter(texts):
    return [{"ham": 1 - spam_chance(text), "spam": spam_chance(text)} for text in texts]


@pytest.mark.parametrize("door", ["network", "pipeline", "function"])
@pytest.mark.parametrize(
    ("head", "kind"), [(TWO, None), (THREE, None), (SETS, MULTI), ({"negative": (-0.3, 0)}, None)]
)
def test_clean_answers_and_successes_equal_a_count_by_hand(zoo, head, kind, door):
    model = with_head(zoo, head, kind)

    def chances(texts):
        logits = outputs(model, texts)
        return logits.sigmoid() if kind or len(head) == 1 else logits.softmax(-1)

    def own_chance(texts):
        return chances(texts)[:, list(head).index("negative")].numpy()

    # Among the negative rows' own probabilities, so that the best class is not the answer.
    bad = np.sort(own_chance([text for text, label in ROWS if label == "negative"]))
    threshold = float(bad[0] + bad[1]) / 2
    victim, options = model, {"positive": "negative", "threshold": threshold}
    if door == "pipeline":
        victim = hf.pipeline("text-classification", model[0], tokenizer=model[1], top_k=None)
    elif door == "function":
        victim, options["labels"] = chances, list(head)
    audit = attack(victim, ROWS, **options)

    outcomes, found = audit.outcomes.sort_values("row"), audit.examples
    flagged = own_chance(TEXTS) >= threshold
    assert list(outcomes["prediction"] == "negative") == list(flagged)
    assert audit.clean_accuracy.count == len(ROWS) - 1
    after = own_chance(found["adversarial_text"]) >= threshold
    assert list(after) == list(found["label"] != "negative") != []
    assert ("estimates" in audit.summary["model"]["level"]) == (door != "function")
    assert audit.summary["model"]["positive"] == "negative"


@pytest.mark.parametrize(
    ("names", "kind", "threshold"),
    [
        ("ab", None, 0.5),
        ("ba", None, 0.5),
        ("bacd", None, 0.25),
        ("ab", MULTI, 0.5),
        ("a", None, 0.5),
    ],
)
def test_a_network_exactly_at_the_threshold_flags(zoo, names, kind, threshold):
    model = with_head(zoo, dict.fromkeys(names, (0, 0)), kind)
    assert clean_answers(model, [("hi", "a")], positive="a", threshold=threshold) == ["a"]
    assert clean_answers(model, [("hi", "a")], positive="a", threshold=threshold + 1e-6) != ["a"]


@pytest.mark.parametrize(
    "answer",
    [
        {"ham": 0.3, "spam": 0.7},
        {"spam": 0.7, "ham": 0.2, "news": 0.1},
        {"spam": 0.7, "rude": 0.9},
        0.7,
        np.float32(0.7),
    ],
)
def test_a_function_exactly_at_the_threshold_flags(answer):
    def constant(texts):
        return [answer] * len(texts)

    assert clean_answers(constant, MAIL[:1], positive="spam", threshold=0.7) == ["spam"]
    assert clean_answers(constant, MAIL[:1], positive="spam", threshold=0.700001) != ["spam"]


@pytest.mark.parametrize("name", ["scalpel", "tpgd", "gbda"])
def test_a_proxy_is_held_against_the_same_threshold(zoo, tmp_path, name):
    model = with_head(zoo, THREE)

    def chances(texts):
        return outputs(model, texts).softmax(-1)

    proxy, settings = with_head(zoo, THREE, folder=tmp_path), {name: zoo.quick_settings(name)}
    if name == "tpgd":
        settings[name] |= {"masked_lm": zoo.base("bert")}
    rows = [row for row in ROWS if row[1] == "negative"][:2]
    rule = {"positive": "negative", "threshold": 0.3}
    audit = attack(chances, rows, proxy=proxy, attack=name, settings=settings, **rule)
    assert (audit.clean_accuracy.count, audit.summary["errors"]) == (2, 0)
    assert (audit.outcomes["proxy_passes"] > 0).all()
    for text in audit.examples["adversarial_text"]:
        assert chances([text])[0, 1] < 0.3


def test_the_command_tries_one_text_at_a_threshold(zoo, tmp_path):
    folder = str(with_head(zoo, {"a": (0, 1), "b": (0, 0), "c": (0, 0)}, folder=tmp_path))
    words = ["try", folder, "hello", "--max-queries", "1", "--positive", "b", "--threshold"]
    low, high = (CliRunner().invoke(app, [*words, each]) for each in ("0.2", "0.3"))  # b has 0.21
    assert (low.exit_code, high.exit_code) == (0, 0)
    assert ("not b" in low.output, "not b" in high.output) == (False, True)


def test_without_a_threshold_the_positive_class_is_flagged_when_it_is_the_best(zoo):
    model = with_head(zoo, {"a": (0, 0.1), "b": (0, 0), "c": (0, 0)})  # no class reaches 0.5
    assert clean_answers(model, [("hi", "a")], positive="a") == ["a"]
    assert clean_answers(model, [("hi", "b")], positive="b") == ["not b"]


def test_the_threshold_is_on_spam_when_ham_is_attacked():
    audit = attack(mail_filter, MAIL, positive="spam", threshold=0.15, from_label="ham")
    assert list(audit.outcomes.sort_values("row")["prediction"]) == ["spam", "ham"]


@pytest.mark.parametrize("goal", [{}, {"from_label": "ham"}, {"to_label": "ham"}])
def test_a_threshold_on_classes_needs_the_flagged_label(goal):
    with pytest.raises(subvert.InputError, match="--positive"):
        attack(mail_filter, MAIL, threshold=0.15, **goal)


@pytest.mark.parametrize("goal", [{"from_label": "spam"}, {"to_label": "spam"}])
def test_the_goal_may_name_the_flagged_label(goal):
    audit = attack(mail_filter, MAIL, threshold=0.15, **goal)
    assert audit.summary["model"]["labels"] == ["ham", "spam"]
    assert audit.summary["model"]["positive"] == "spam"


@pytest.mark.parametrize(
    ("rewrite", "threshold"),
    [(np.log, 0.15), (lambda p: np.log(p) + 3, 0.15), (lambda p: 100 * p, 15)],
    ids=["log-probabilities", "logits", "percentages"],
)
def test_classes_in_other_units(rewrite, threshold):
    def scores(texts):
        return rewrite(pd.DataFrame(mail_filter(texts)))

    found = clean_answers(scores, MAIL, positive="spam", threshold=threshold)
    assert found == ["spam", "spam", "ham"]
    with pytest.raises(subvert.InputError, match="--positive"):
        attack(scores, MAIL, threshold=threshold)


@pytest.mark.parametrize(
    ("head", "kind", "labels", "options"),
    [
        (THREE, None, ["Negative", "unsure", "anything"], {}),
        (THREE, None, [1, 0, 2], {}),
        (THREE, None, [True, False, False], {}),
        (TWO, None, [0, 1, 1], {}),
        (TWO, None, ["angry", "fine", "glad"], {"map_label": {"angry": "negative"}}),
        (TWO, None, ["angry", "fine", "glad"], {"map_label": {"angry": 0}, "positive": "angry"}),
        (SETS, MULTI, ["cold, negative", "cold", ""], {}),
        (SETS, MULTI, [1, 0, 0], {}),
        (SETS, MULTI, [[1, 1, 0], [1, 0, 0], [0, 0, 0]], {}),
    ],
)
def test_every_other_label_of_the_data_means_not_flagged(zoo, head, kind, labels, options):
    rows = pd.DataFrame({"text": list("abc"), "label": labels})
    given = {"positive": "negative", "max_queries": 0} | options
    outcomes = attack(with_head(zoo, head, kind), rows, **given).outcomes.sort_values("row")
    assert list(outcomes["label"] == "negative") == [True, False, False]


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["angry", "fine"], {"positive": "negative"}, "--map-label"),
        ([0, 1], {"positive": "positive"}, "--map-label"),
        (["negative", "positive"], {"positive": "angry"}, "no label 'angry'"),
        (["negative", "positive"], {"positive": "negative", "threshold": 90}, "probability"),
    ],
)
def test_labels_that_could_be_misread_are_refused(zoo, labels, options, message):
    with pytest.raises(subvert.InputError, match=message):
        attack(with_head(zoo, THREE), list(zip("ab", labels, strict=True)), **options)


def test_a_tagger_takes_no_positive_label(zoo):
    rows = [{"tokens": e.tokens, "tags": e.tags} for e in tiny.examples("tagging", 1)]
    with pytest.raises(subvert.InputError, match="tagger"):
        attack(zoo.trained("bert", "tagging"), rows, positive="LOC")


def test_a_goal_may_name_the_harmless_rows_as_the_data_does():
    def one_score(texts):
        return list(map(spam_chance, texts))

    audit = attack(one_score, MAIL, positive="spam", threshold=0.3, from_label="ham")
    assert sorted(audit.outcomes["row"]) == [1, 2]


def test_a_function_of_labels_is_not_broken_by_a_move_between_harmless_classes():
    def sort(texts):
        return ["spam" if "win" in t else "news" if "see" in t else "chat" for t in texts]

    audit = attack(sort, MAIL, positive="spam")
    assert audit.clean_accuracy.count == 3
    assert list(audit.examples["label"]) == ["spam"]
    with pytest.raises(subvert.InputError, match="never 'spam'"):
        attack(lambda texts: [int("win" in text) for text in texts], MAIL, positive="spam")


def test_replay_noise_and_the_gate_keep_the_threshold(tmp_path):
    rule = {"positive": "spam", "threshold": 0.4}
    attack(mail_filter, MAIL, out=tmp_path, **rule)
    replayed = subvert.replay(tmp_path, mail_filter).still_fooled
    assert replayed.count == replayed.total == 1

    noise = subvert.noise(mail_filter, MAIL, kind="swap", rate=1, quiet=True, **rule).answers
    flagged = [spam_chance(text) >= 0.4 for text in noise["noisy_text"]]
    assert list(noise["noisy_prediction"] == "spam") == flagged

    def lax(texts):  # its best class is always that of the other, and it flags nothing at 0.4
        return [{"ham": 1 - p / 2, "spam": p / 2} for p in map(spam_chance, texts)]

    rows = [(f"{text} {number}", label) for number in range(20) for text, label in MAIL]
    verdict = subvert.gate(lax, rows, baseline=mail_filter, max_queries=5, quiet=True, **rule)
    assert verdict.decision == "regression"


def test_harden_trains_and_judges_at_the_threshold(zoo, tmp_path):
    rows = [(example.text, example.label) for example in tiny.examples("text", 24, seed=5)]
    rule = {"positive": "negative", "threshold": 0.3}
    options = {"check_meaning": False, "noise": False, "max_queries": 5, "quiet": True}
    training = {"epochs": 1, "max_clean_loss": 1}
    out = tmp_path / "hardened"
    subvert.harden(
        with_head(zoo, THREE), rows, test=ROWS[:4], out=out, training=training, **rule, **options
    )
    network = hf.AutoModelForSequenceClassification.from_pretrained(out)
    after = pd.read_parquet(out / "hardening/after/outcomes.parquet")
    chance = outputs((network, hf.AutoTokenizer.from_pretrained(out)), after["text"]).softmax(-1)
    assert list(after["prediction"] == "negative") == (chance[:, 1] >= 0.3).tolist()
    assert set(after["label"]) == {"negative", "not negative"}
