"""A filter's audit and gate: recall and false alarms, each checked against a count by hand."""

import math
from functools import partial

import numpy as np
import pytest
import tiny
from heads import outputs, with_head

import subvert
from subvert.lexicon.slips import is_one_slip

QUIET = {"positive": "spam", "check_meaning": False, "quiet": True}
MAIL = [
    *[("win cash at www.prize.example", "spam"), ("call 0871 to win", "spam")],
    *[("text 80082 now", "spam"), ("an offer for you", "spam")],
    *[("cash for lunch", "ham"), ("a wine list", "ham"), ("see you soon", "ham")],
    ("that is all", "ham"),
]
SIGNS = {"win", "cash", "80082", "www.prize.example", "see!"}


def chance(text):
    return 0.9 if SIGNS & set(text.split()) else 0.1


def keyword_filter(texts):
    return [{"ham": 1 - chance(text), "spam": chance(text)} for text in texts]


def counts(rate):
    return rate["count"], rate["total"]


@pytest.mark.charts
def test_the_summary_and_report_give_recall_and_false_alarms():
    sent = []

    def counted(texts):
        sent.extend(texts)
        return keyword_filter(texts)

    options = {"attack": "exhaustive", "max_edits": 1, "threshold": 0.6}
    audit = subvert.attack(counted, MAIL, **options, **QUIET)
    figures = audit.summary["filter"]
    assert figures["threshold"] == 0.6
    assert counts(figures["recall"]) == (3, 4) and counts(figures["false_alarms"]) == (1, 4)
    # The number and the link still give two texts away, since the attacker must keep them.
    assert counts(figures["recall_under_attack"]) == (2, 4)
    assert not figures["recall_is_upper_bound"]
    # Harmless texts, which were not attacked, would make the attack look weak.
    assert counts(audit.summary["success"]) == (1, 3) and not audit.is_upper_bound
    assert counts(audit.summary["attacks"]["exhaustive"]["accuracy_under_attack"]) == (2, 4)
    assert counts(audit.summary["clean_accuracy"]) == (6, 8)
    assert {d["kind"]: d["recall"]["count"] for d in figures["disguises"]}["spaced"] == 2
    assert [tuple(point.values())[1:] for point in figures["by_threshold"]] == [
        (1, 1),
        (0.75, 0.25),
    ]
    assert audit.summary["calls"] == len(sent)
    assert audit.html.index("False alarms") < audit.html.index("What to do")
    assert "against the threshold" in audit.html


def test_a_harmless_text_gets_one_believable_slip_and_no_attack():
    audit = subvert.attack(
        lambda texts: ["spam" if chance(t) > 0.5 else "ham" for t in texts], MAIL, **QUIET
    )
    found = audit.examples.query("label == 'ham'")
    assert list(found["adversarial_text"]) in ([], ["a win list"])
    assert all(map(is_one_slip, found["text"], found["adversarial_text"]))
    assert audit.figures.filter.false_alarms_after_a_slip.count == 1 + len(found)

    options = {"attack": "exhaustive", "max_edits": 1, "from_label": "ham"}
    attacked = subvert.attack(keyword_filter, MAIL, **options, **QUIET)
    assert attacked.summary["filter"] is None
    assert "see! you soon" in list(attacked.examples["adversarial_text"])


@pytest.mark.parametrize("name", ["scalpel", "zeroe", "deepwordbug"])
@pytest.mark.parametrize("max_edits", [None, 1])
def test_no_evasion_changes_a_link_or_a_number(name, max_edits):
    rows = [("text 80082 now", "spam"), ("go to www.prize.example", "spam"), ("win", "spam")]
    options = {"attack": name, "max_edits": max_edits, "noise": False}
    audit = subvert.attack(keyword_filter, rows, **options, **QUIET)
    assert audit.summary["errors"] == 0
    for text in audit.examples.query("row < 2")["adversarial_text"]:
        assert "80082" in text or "www.prize.example" in text
    assert "win" in list(audit.examples["text"])


def test_the_protection_can_be_turned_off_and_an_unverified_recall_is_a_bound():
    rows, options = [("text 80082 now", "spam")], {"max_queries": 3, "noise": False, **QUIET}
    audit = subvert.attack(lambda texts: [0.9] * len(texts), rows, **options)
    assert audit.summary["filter"]["recall_is_upper_bound"]
    assert "at most 100.0%" in audit.summary["conclusions"]["Recall under attack"]
    free = {"settings": {"scalpel": {"protect": []}}, "noise": False, **QUIET}
    assert (
        subvert.attack(keyword_filter, rows, **free).figures.filter.recall_under_attack.count == 0
    )


# Each text carries its score, as a number that no edit may touch.
SCORED = [(f"hello {n}", "ham") for n in range(400)] + [
    (f"hello {n}", "spam") for n in range(395, 475)
]


def scorer(scale=lambda number: number / 500):
    return lambda texts: [scale(int("".join(filter(str.isdigit, t))[-3:])) for t in texts]


@pytest.mark.parametrize(
    "scale",
    [
        lambda n: n / 500,
        lambda n: n - 200.0,
        lambda n: {"ham": 100 - n / 5, "spam": n / 5},
        lambda n: round(n / 500, 1),
    ],
    ids=["probability", "raw", "percent", "rounded"],
)
def test_the_threshold_is_chosen_on_rows_that_do_not_judge_it(scale):
    options = {"false_alarm_rate": 0.1, "max_queries": 0, "noise": False}
    audit = subvert.attack(scorer(scale), SCORED, **options, **QUIET)
    figures, judged = audit.summary["filter"], set(audit.outcomes["row"])
    scores = [
        s["spam"] if isinstance(s, dict) else s for s in scorer(scale)([t for t, _ in SCORED])
    ]
    flagged = np.array(scores) >= figures["threshold"]
    aside = sorted(set(range(400)) - judged)
    assert len(aside) == 200
    assert flagged[aside].sum() == 20 or (len(set(scores)) < 20 and flagged[aside].sum() < 20)
    assert counts(figures["false_alarms"]) == (flagged[:400].sum() - flagged[aside].sum(), 200)
    assert counts(figures["recall"]) == (flagged[400:].sum(), 80)


def test_a_network_and_noise_choose_the_threshold_too(zoo):
    model = with_head(zoo, {"unsure": (0, 0.5), "negative": (-0.3, 0), "positive": (0.3, 0)})
    rows = [(example.text, example.label) for example in tiny.examples("text", 40, seed=3)]
    options = {"positive": "negative", "false_alarm_rate": 0.25, "kind": "swap", "quiet": True}
    result = subvert.noise(model, rows, draws=1, **options)
    chances = outputs(model, [text for text, _ in rows]).softmax(-1)[:, 1].numpy()
    flagged, answers = chances >= result.summary["filter"]["threshold"], result.answers
    assert list(answers["prediction"] == "negative") == list(flagged[answers["row"]])
    aside = sorted(set(range(len(rows))) - set(answers["row"]))
    assert flagged[aside].sum() == math.floor(len(aside) / 4) > 0


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (scorer(), {"false_alarm_rate": 0.001}, "at least 2,000 different harmless"),
        (scorer(), {"false_alarm_rate": 0.1, "threshold": 0.5}, "one of the two"),
        (scorer(), {"false_alarm_rate": 0.1, "positive": None}, "--positive"),
        (scorer(), {"false_alarm_rate": 0.1, "own_predictions": True}, "labelled rows"),
        (scorer(lambda n: float(n > 100)), {"false_alarm_rate": 0.1}, "highest possible score"),
        (scorer(lambda n: "spam"), {"false_alarm_rate": 0.1}, "no scores"),
    ],
)
def test_a_rate_that_cannot_be_met_is_refused(model, options, message):
    with pytest.raises(subvert.InputError, match=message):
        subvert.attack(model, SCORED, **QUIET | options)


def test_rows_with_no_flagged_text_are_refused_unless_the_goal_is_a_false_alarm():
    harmless = [(f"see you at {hour}", "ham") for hour in range(200)]
    for job in (subvert.attack, partial(subvert.gate, baseline=keyword_filter)):
        with pytest.raises(
            subvert.InputError, match=r"None of these 3 rows is spam.*Raise --limit"
        ):
            job(keyword_filter, [MAIL[0], *harmless], limit=3, **QUIET)
    with pytest.raises(subvert.InputError, match="Add some"):
        subvert.attack(keyword_filter, harmless[:3], **QUIET)
    audit = subvert.attack(keyword_filter, harmless[:3], to_label="spam", max_queries=2, **QUIET)
    assert audit.figures.filter is None and len(audit.outcomes) == 3


def gate(candidate, **options):
    few = {"attack": "exhaustive", "preset": "realistic"}
    verdict = subvert.gate(candidate, SCORED, baseline=scorer(), **few, **QUIET, **options)
    return verdict.decision, {check.name: check.decision for check in verdict.checks}


def test_the_gate_fails_a_rise_in_false_alarms_that_is_within_the_tolerance():
    decision, checks = gate(scorer(lambda n: (n + 10) / 500), threshold=0.79)
    assert (decision, checks["False alarms"]) == ("regression", "regression")
    assert checks["Recall"] == checks["Clean accuracy"] == "pass"


def test_the_gate_edits_no_harmless_text():
    sent = set()
    verdict = subvert.gate(
        lambda texts: sent.update(texts) or keyword_filter(texts),
        [*MAIL[:4], ("2 lunches", "ham"), ("2 wines", "ham")],
        baseline=keyword_filter,
        preset="realistic",
        **QUIET,
    )
    assert {text for text in sent if text.startswith("2 ")} == {"2 lunches", "2 wines"}
    figures = verdict.candidate.figures
    assert figures.filter.false_alarms.total == 2 and not figures.untried
    assert figures.filter.false_alarms_after_a_slip is None
    assert "on the 4 spam texts of" in verdict.markdown


@pytest.mark.exhaustive
def test_the_gate_compares_recall_at_equal_false_alarms():
    timid = scorer(lambda n: n / 5000)
    assert gate(timid, threshold=0.79)[1]["Recall"] == "regression"
    decision, checks = gate(timid, false_alarm_rate=0.02)
    assert decision == checks["Recall under attack"] == "pass"
    blind = scorer(lambda n: n % 420 / 500)
    assert gate(blind, false_alarm_rate=0.02)[1]["Recall"] == "regression"
