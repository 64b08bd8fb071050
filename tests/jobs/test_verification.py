"""Survivors of one edit are verified, and a weak search no longer passes for a robust model."""

import json
import string
import time

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import transformers as hf
from heads import counting

import subvert as api
from subvert.errors import InputError
from subvert.models.views.access import GradientView
from subvert.reporting.one_edit import product
from subvert.reporting.rates import Rate
from subvert.runner import verification

QUICK = {"check_meaning": False, "quiet": True, "noise": False, "precision": "float32"}
ALPHABET = "aeiodg -"
# So weak a search leaves most of the work to verification.
FEW_TRIES = {"alphabet": ALPHABET, "first_tries": 1, "shortlist": 1, "persistence": 0}
WEAK = {"scalpel": FEW_TRIES | {"sweep": 0}}


def neighbours(text, alphabet):
    places = [(at, at + size) for at in range(len(text) + 1) for size in (0, 1)]
    return sorted({text[:a] + new + text[b:] for a, b in places for new in (*alphabet, "")})


@pytest.fixture(scope="module")
def model(zoo):
    folder = zoo.trained("bert", "text")
    network = hf.AutoModelForSequenceClassification.from_pretrained(folder)
    return network, hf.AutoTokenizer.from_pretrained(folder)


def logits(model, texts):
    with torch.no_grad():
        return model[0](**model[1](list(texts), padding=True, return_tensors="pt")).logits


@pytest.fixture(scope="module")
def truth(model):
    """Rows, each with whether the plain library gets all its neighbours right."""
    rows = dict.fromkeys((row.text, row.label) for row in tiny.examples("text", 12, seed=5))
    for text, label in rows:
        said = logits(model, neighbours(text, ALPHABET)).argmax(1)
        rows[text, label] = bool((said == tiny.LABELS.index(label)).all())
    assert 0 < sum(rows.values()) < len(rows)
    return rows


def scaled(model, factor, part="classifier"):
    network = type(model[0])(model[0].config).eval()
    network.load_state_dict(model[0].state_dict())
    for weight in network.get_submodule(part).parameters():
        weight.data *= factor
    return network, model[1]


def holds(audit):
    return list(audit.outcomes["status"] == "failed")


DISGUISES = {
    "plain": lambda model: model,
    "tiny logits": lambda model: scaled(model, 1e-6),
    "huge logits": lambda model: scaled(model, 1e6),
    "rounded scores": lambda model: lambda texts: logits(model, texts).softmax(1).round().tolist(),
}


@pytest.mark.parametrize("verify", ["auto", "screen", "exact"])
@pytest.mark.parametrize("disguise", DISGUISES)
def test_the_figure_is_the_true_one_however_the_model_is_wrapped(model, truth, disguise, verify):
    given, options = DISGUISES[disguise](model), {"max_edits": 1, "settings": WEAK, **QUICK}
    options |= {"labels": tiny.LABELS} if callable(given) else {}
    audit = api.attack(given, list(truth), verify=verify, **options)
    assert holds(audit) == list(truth.values())
    assert list(audit.outcomes["verified"].notna()) == holds(audit)
    figure = audit.summary["one_edit_accuracy"]
    assert figure["value"] == pytest.approx(np.mean(list(truth.values())))
    assert figure["basis"] == "exact" or (verify, callable(given)) == ("screen", False)
    assert set(audit.examples["edit_distance"]) == {1}


@pytest.mark.parametrize("use_estimates", [True, False])
def test_the_search_makes_the_same_choices_at_any_scale_of_logits(model, truth, use_estimates):
    settings = {"scalpel": {"alphabet": ALPHABET, "rounds": 3, "use_estimates": use_estimates}}
    found = [
        api.attack(scaled(model, factor), list(truth)[:5], settings=settings, **QUICK).outcomes
        for factor in (2.0**-20, 2.0**-6)
    ]
    columns = ["status", "adversarial_text", "queries"]
    pd.testing.assert_frame_equal(found[0][columns], found[1][columns])


def test_the_last_rounds_sweep_finds_the_flips_that_the_shortlists_lose(model, truth):
    def left(**settings):
        broken = [row for row, held in truth.items() if not held]
        settings = {"scalpel": FEW_TRIES | {"first_tries": 16} | settings}
        audit = api.attack(model, broken, max_edits=1, verify="none", settings=settings, **QUICK)
        return sum(holds(audit))

    assert left() < left(sweep=0)


def screened(model, rows):
    options = {"attack": "exhaustive", "settings": {"exhaustive": {"screen": True}}, **QUICK}
    return api.attack(model, rows, **options).outcomes


def test_a_screen_spares_most_passes_and_falls_back_when_estimates_mislead(
    model, truth, monkeypatch
):
    whole = screened(model, [row for row, held in truth.items() if held][:3])
    good = whole[whole["verified"] == "screened"].iloc[0]
    assert good["queries"] < 400 and good["partial_passes"] > 0

    def backwards(self, *arguments, estimates=GradientView.estimates):
        return -(yield from estimates(self, *arguments))

    monkeypatch.setattr(GradientView, "estimates", backwards)
    misled = screened(model, [(good["text"], good["label"])]).iloc[0]
    assert misled["verified"] == "exact" and misled["queries"] > 1000


def test_a_saturated_head_has_dead_gradients_and_is_checked_exactly(model, truth):
    found = screened(scaled(model, 1e6, "bert.pooler"), list(truth)[:4])
    assert set(found["verified"].dropna()) == {"exact"}


def falls_to_a_star(texts):
    """Only `*` after a number's last digit 0, 1 or 2 fools it."""
    return ["bad" if any(f"{n}*" in text[-2:] for n in "012") else "good" for text in texts]


NUMBERED = [(f"n{number}", "good") for number in range(100, 300)]


def test_a_sample_estimates_the_truth_where_the_search_finds_little(monkeypatch, tmp_path):
    monkeypatch.setattr(verification, "_USUAL_WORK", 2.2e11)
    options = {"max_edits": 1, "settings": {"zeroe": {"tries": 2}}, **QUICK}
    audit = api.attack(falls_to_a_star, NUMBERED, out=tmp_path, **options)
    figure = json.loads((tmp_path / "summary.json").read_text())["one_edit_accuracy"]
    truth = np.mean([text[-1] > "2" and text[-2] > "2" for text, _ in NUMBERED])
    assert figure["basis"] == "sampled" and 6 < figure["checked"] < 30
    assert figure["low"] < truth < figure["high"] < audit.accuracy_under_attack.value
    headline = next(iter(audit.summary["conclusions"].values()))
    named = ("one edit", figure["rules"], "sampled", f"{figure['value']:.1%}")
    assert [part for part in named if part not in headline] == []

    again = api.attack(falls_to_a_star, NUMBERED[::-1], **options).outcomes
    assert set(again.dropna(subset="verified")["text"]) == set(
        audit.outcomes.dropna(subset="verified")["text"]
    )


@pytest.mark.parametrize("options", [{"verify": "none", "max_edits": 1}, {}, {"max_edits": 2}])
def test_a_figure_that_is_not_verified_is_an_upper_bound(options):
    audit = api.attack(falls_to_a_star, NUMBERED[:20], **options, **QUICK)
    figure = audit.summary["one_edit_accuracy"]
    assert (figure["basis"], figure["low"]) == ("upper_bound", 0)
    assert audit.outcomes["verified"].isna().all()
    headline = next(iter(audit.summary["conclusions"].values()))
    cap = {None: "no cap", 1: "one edit", 2: "2 edits"}[options.get("max_edits")]
    assert [part for part in (cap, "at most", "upper bound") if part not in headline] == []


def test_verifying_needs_a_cap_of_one_edit():
    with pytest.raises(InputError, match="--max-edits 1"):
        api.attack(falls_to_a_star, NUMBERED, verify="exact", **QUICK)


def test_the_check_keeps_to_the_users_rules_and_to_the_preset():
    def sent(**options):
        model = counting(lambda texts: [[0.1, 0.9]] * len(texts))
        figure = api.attack(model, ["lovely soup"], **options, **QUICK).summary["one_edit_accuracy"]
        assert figure["basis"] == "exact"
        return {text for batch in model.batches for text in batch}, figure["rules"]

    texts, rules = sent(max_edits=1, settings={"scalpel": {"protect_words": ["soup"]}})
    assert "lov*ly soup" in texts and all(text.endswith("soup") for text in texts)
    assert "the protected words" in rules
    texts, rules = sent(preset="realistic")
    assert "lvoely soup" in texts and set("".join(texts)) <= set(string.ascii_lowercase + " ")
    assert "slip" in rules


def test_with_several_attacks_a_target_is_verified_once(tmp_path):
    def scores(texts):
        return [{"bad": float(said == "bad"), "good": 0.5} for said in falls_to_a_star(texts)]

    options = {"attack": ["deepwordbug", "scalpel"], "max_edits": 1, **QUICK}
    audit = api.attack(scores, [("n40", "good"), ("n44", "good")], **options)
    assert list(audit.outcomes["verified"].dropna()) == ["exact"]
    assert audit.summary["one_edit_accuracy"]["basis"] == "exact"
    assert audit.accuracy_under_attack == Rate(1, 2)


def test_a_function_that_may_cost_money_is_sent_a_stated_number_of_texts(monkeypatch):
    monkeypatch.setattr(verification, "TEXTS_FOR_A_SLOW_FUNCTION", 2000)
    options = {"max_edits": 1, "settings": {"zeroe": {"tries": 2}}, "batch_size": 1, **QUICK}

    def slow(texts):
        if len(sent) < 100:
            time.sleep(0.003)
        sent.extend(texts)
        return ["good"] * len(texts)

    sent = []
    figure = api.attack(slow, NUMBERED[:10], **options).summary["one_edit_accuracy"]
    assert (figure["basis"], figure["checked"]) == ("sampled", 2) and len(sent) < 2100


@pytest.mark.parametrize(("cap", "checked"), [(500, 0), (3500, 3)])
def test_max_calls_is_never_passed(cap, checked):
    model = counting(lambda texts: ["good"] * len(texts))
    options = {"max_edits": 1, "max_calls": cap, "settings": {"zeroe": {"tries": 2}}, **QUICK}
    summary = api.attack(model, NUMBERED[:10], **options).summary
    assert summary["calls"] == sum(map(len, model.batches)) <= cap and not summary["errors"]
    assert summary["one_edit_accuracy"]["checked"] == checked


def test_the_cap_on_queries_covers_the_check_too():
    audit = api.attack(falls_to_a_star, NUMBERED[3:9], max_edits=1, max_queries=300, **QUICK)
    assert audit.outcomes["queries"].max() <= 300
    assert audit.summary["one_edit_accuracy"]["basis"] == "upper_bound"


@pytest.mark.parametrize(("left", "held"), [(0.2, 0.9), (0.5, 0.75), (0.55, 0.3), (0.9, 0.98)])
@pytest.mark.parametrize(("rows", "checked"), [(60, 6), (200, 6), (200, 40)])
def test_the_interval_holds_the_truth(left, held, rows, checked):
    rng, holds = np.random.default_rng(0), []
    for survivors in rng.binomial(rows, left, 600).tolist():
        size = min(checked, survivors)
        _, low, high = product(Rate(survivors, rows), Rate(int(rng.binomial(size, held)), size))
        holds.append(low <= left * held <= high)
    assert np.mean(holds) >= 0.93


def test_targets_that_could_not_be_attacked_widen_the_interval_upwards():
    rows = [("?" * (1 + count), "good") for count in range(30)]
    options = {"attack": "deepwordbug", "max_edits": 1, **QUICK}
    audit = api.attack(lambda texts: [{"bad": 0.1, "good": 0.9}] * len(texts), rows, **options)
    figure = audit.summary["one_edit_accuracy"]
    assert (audit.summary["untried"], figure["value"], figure["high"]) == (30, 0, 1)
