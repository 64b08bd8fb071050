"""A target counts as robust only if it was really attacked, and a pass rests on nothing else."""

import json
import random
import time

import pytest
import tiny
from heads import counting, likes_lovely, with_head
from toy_files import write_rows

import subvert as api

ROWS = [(f"The {thing} is {word}.", "good") for thing in tiny.THINGS for word in tiny.GOOD[:4]]


def attack(model, rows, **options):
    return api.attack(model, rows, **{"check_meaning": False, "quiet": True, **options})


def gate(model, rows, **options):
    return api.gate(model, rows, quiet=True, **options)


def steady(texts):
    return [{"bad": 0.1, "good": 0.9}] * len(texts)


def fragile(rows):
    """Any edit breaks it."""
    clean = {text for text, _ in rows}
    return lambda texts: [{"bad": float(t not in clean), "good": 0.5} for t in texts]


def test_a_cap_that_allows_no_edit_gives_no_pass_and_is_shown_apart(tmp_path):
    options = {"attack": "pwws", "max_words_changed": 0.1, "out": tmp_path}
    options |= {"min_accuracy_under_attack": 0, "tolerance": 0.15}
    verdict = gate(fragile(ROWS), ROWS, baseline=steady, **options)
    assert [check.decision for check in verdict.checks] == ["pass", *["inconclusive"] * 2]
    audit = verdict.candidate
    assert (audit.accuracy_under_attack.count, audit.summary["untried"]) == (0, 20)
    assert set(audit.outcomes["reason"]) == {"no edit was allowed by the cap on words changed"}
    assert set(audit.outcomes["edited_texts"]) == {0}
    assert "Not attacked: 20" in verdict.markdown and "not really attacked" in verdict.markdown
    assert "20 of the 20" in audit.html.partition("</header>")[0]


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("a lovely film", {"max_edits": 0}, "no edit was allowed by the cap on edits"),
        (
            "a lovely film",
            {"attack": "deepwordbug", "max_queries": 2},
            "query budget of 2 spent before any edit was tried",
        ),
        ("这家店的面很好吃", {"attack": "pwws"}, "nothing to edit"),
        ("it is the", {"attack": "deepwordbug"}, "nothing to edit"),
        ("", {}, "nothing to edit"),
    ],
)
def test_each_way_to_try_nothing_has_its_reason(text, options, reason):
    (row,) = attack(steady, [(text, "good")], **options).outcomes.to_dict("records")
    assert (row["status"], row["reason"], row["edited_texts"]) == ("skipped", reason, 0)


def test_a_survivor_records_its_edited_texts_and_why_the_search_ended():
    function = counting(steady)
    (row,) = attack(function, [("a lovely film", "good")]).outcomes.to_dict("records")
    sent = {text for batch in function.batches for text in batch}
    edited = {text for text in sent if "[UNK]" not in text} - {"a lovely film"}
    assert (row["status"], row["reason"]) == ("failed", "the search ended")
    assert row["edited_texts"] == len(edited) > 0


def test_the_gate_says_how_many_survivors_ran_out_of_queries_and_names_each_setting():
    changed = {"deepwordbug": {"unknown_token": "?"}}
    verdict = gate(
        steady, ROWS, baseline=steady, attack="deepwordbug", max_queries=5, settings=changed, seed=3
    )
    assert not verdict and verdict.candidate.summary["survivors"]["out_of_queries"] == 20
    for shown in (verdict.markdown.replace("\\", ""), verdict.candidate.html.replace("&#34;", '"')):
        assert "20 of the 20 survivors merely ran out of queries" in shown
        assert 'deepwordbug (unknown_token = "?")' in shown
        assert "seed = 3" in shown and "5 queries" in shown


def test_a_flip_that_the_attack_met_before_its_budget_ended_is_a_success():
    rows = [("a good film and a great garden", "good")]
    audit = attack(fragile(rows), rows, attack="pwws", max_queries=8)
    assert list(audit.outcomes["status"]) == ["success"]


@pytest.mark.parametrize(("odd", "decision"), [(3, "pass"), (6, "inconclusive")])
def test_a_few_targets_with_nothing_to_edit_bar_no_pass_and_many_do(odd, decision):
    rows = [*ROWS * 3, *[("?!", "good")] * odd]
    options = {"attack": "deepwordbug", "max_edits": 2}  # under which nothing is verified
    assert gate(steady, rows, baseline=steady, **options).decision == decision


def test_targets_that_were_not_attacked_make_no_regression():
    rows = [("?!", "good")] * 30
    verdict = gate(steady, rows, attack="deepwordbug", min_accuracy_under_attack=0.5)
    assert verdict.decision == "inconclusive"


def test_a_survivor_that_was_attacked_only_in_part_gets_a_caveat():
    early = {"charmer": {"max_characters": 5, "rounds": 1, "alphabet": "a"}}
    for text, warned in [("a lovely film", True), ("film", False)]:
        audit = attack(steady, [(text, "good")], attack="charmer", settings=early)
        assert ("words untried" in " ".join(audit.summary["caveats"])) == warned


def noisy(function, share, seed):
    rng = random.Random(seed)

    def answers(texts):
        best = [max(scores, key=scores.get) for scores in function(texts)]
        return [{"good": "bad", "bad": "good"}[b] if rng.random() < share else b for b in best]

    return answers


@pytest.mark.parametrize(("share", "seed"), [(0.03, 0), (0.03, 1), (0.2, 2)])
def test_noise_makes_no_pass_and_no_false_success(share, seed):
    rows = [(f"lovely soup {n}", "bad" if n % 5 == 0 else "good") for n in range(100)]
    options = {"labels": ["bad", "good"], "min_accuracy_under_attack": 0.0}
    verdict = gate(noisy(steady, share, seed), rows, **options)
    assert verdict.decision == "inconclusive" and "do not repeat" in verdict.markdown
    assert verdict.candidate.success_rate.count == 0
    assert verdict.candidate.summary["answers_repeat"] is False


def test_noise_does_not_hide_a_regression():
    rows = [(f"lovely soup {n}", "good") for n in range(100)]
    candidate, baseline = noisy(fragile(rows), 0.03, 0), noisy(steady, 0, 0)
    verdict = gate(candidate, rows, baseline=baseline, labels=["bad", "good"], verify="none")
    assert (verdict.decision, verdict.candidate.accuracy_under_attack.count) == ("regression", 0)


def test_an_answer_that_no_clean_row_got_is_doubted_and_helps_no_candidate():
    rows = [*ROWS, ("dull", "bad")]
    truth = dict(rows)

    def limited(texts):
        return [truth.get(text, "rate limited") for text in texts]

    def weak(texts):
        return [truth.get(text, "bad") for text in texts]

    assert "'rate limited'" in " ".join(attack(limited, rows).summary["caveats"])
    assert "not a label" not in " ".join(attack(weak, rows).summary["caveats"])
    for candidate in (weak, limited):
        assert gate(candidate, rows, baseline=limited).decision == "inconclusive"
    assert gate(weak, [*rows, ("unheard of", "good")], baseline=limited).decision == "inconclusive"
    aimed = gate(limited, rows, to_label="bad", min_accuracy_under_attack=0.5)
    assert not aimed and "'rate limited'" in aimed.markdown
    assert aimed.candidate.accuracy_under_attack.count == 0


def test_a_message_in_place_of_scores_is_an_error():
    def limited(texts):
        return [steady([text])[0] if text in dict(ROWS) else "rate limited" for text in texts]

    assert attack(limited, ROWS[:2]).summary["errors"] == 2


@pytest.mark.parametrize("tie", [[0, 0], {"bad": 0.5, "good": 0.5}, 0.5])
def test_a_tie_that_changes_the_label_is_a_success(tie):
    sure = {list: [0, 1], dict: {"bad": 0, "good": 1}, float: 0.1}[type(tie)]
    label = "bad" if tie == 0.5 else "good"  # a score at the threshold counts as flagged

    def function(texts):
        return [sure if text == "lovely soup" else tie for text in texts]

    audit = attack(function, [("lovely soup", label)], labels=["bad", "good"])
    assert audit.success_rate.count == 1


def test_a_function_that_dies_is_left_alone_and_one_that_refuses_some_texts_is_not():
    dying = counting(lambda texts: steady(texts) if len(dying.batches) < 2 else 1 / 0)
    rows = [(f"text {n}", "good") for n in range(200)]
    caveats = " ".join(attack(dying, rows).summary["caveats"])
    assert len(dying.batches) < 50 and "no answer for 168 of 200 clean texts" in caveats

    def choosy(texts):
        return 1 / 0 if any(len(text) > 50 for text in texts) else steady(texts)

    long_rows = [(f"{n} {'long ' * 20}", "good") for n in range(40)]
    audit = attack(choosy, [*rows[:40], *long_rows], max_edits=1)
    assert (audit.summary["errors"], audit.accuracy_under_attack.count) == (40, 40)


def test_checking_repeats_takes_no_calls_from_other_targets():
    audit = attack(steady, ROWS, max_queries=5, max_calls=120)
    assert audit.accuracy_under_attack.count == 20


def test_a_function_that_always_raises_is_soon_left_alone_and_has_no_accuracy():
    function = counting(lambda texts: 1 / 0)
    audit = attack(function, [(f"text {n}", "good") for n in range(1000)])
    assert len(function.batches) < 50 and audit.summary["errors"] == 1000
    assert audit.clean_accuracy.value is audit.accuracy_under_attack.value is None
    assert "ZeroDivisionError" in " ".join(audit.summary["caveats"])
    verdict = gate(function, ROWS[:2], baseline=noisy(steady, 0, 0))
    assert verdict.decision == "inconclusive" and "ZeroDivisionError" in verdict.markdown


@pytest.mark.parametrize("on_clean_texts", [False, True])
def test_a_function_that_hangs_is_not_waited_for(on_clean_texts):
    woke, rows = [], ROWS[:2]

    def hanging(texts):
        if on_clean_texts or not set(texts) <= dict(rows).keys():
            time.sleep(12)
            woke.append(texts)
        return steady(texts)

    audit = attack(hanging, rows, max_seconds=0.3)
    assert set(audit.outcomes["reason"]) == {"deadline of 0.3 seconds passed"} and not woke


def test_a_huge_cap_is_no_cap():
    caps = {"max_seconds": 1e30, "max_edits": 10**20, "max_queries": 10**20}
    assert attack(likes_lovely, ROWS[:1], **caps).success_rate.count == 1


def test_models_that_name_a_class_differently_are_refused(zoo, tmp_path):
    rows = [(e.text, tiny.LABELS.index(e.label)) for e in tiny.examples("text", 10)]
    swapped = with_head(zoo, {"positive": (0, 0), "negative": (1, 0)}, folder=tmp_path / "swapped")
    with pytest.raises(api.InputError, match="name a class differently"):
        gate(swapped, rows, baseline=zoo.trained("bert", "text"))


@pytest.mark.parametrize("mistake", [["--limit", "x"], ["--no-such-flag"], ["--limit", "0"]])
def test_a_mistyped_gate_leaves_no_old_pass(subvert, tmp_path, mistake):
    assert gate(steady, ROWS[:10], min_clean_accuracy=0.5, out=tmp_path / "gate")
    data, verdict = write_rows(tmp_path / "rows.csv", "text", 2), tmp_path / "gate/gate.json"
    assert subvert("gate", f"--out={tmp_path / 'gate'}", "--help")[0] == 0
    assert json.loads(verdict.read_text())["decision"] == "pass"
    assert subvert("gate", "model", data, *mistake, f"--out={tmp_path / 'gate'}")[0] == 2
    assert json.loads(verdict.read_text())["decision"] == "inconclusive"
    assert "inconclusive" in (tmp_path / "gate/gate.md").read_text()
