import json

import numpy as np
import pytest
from heads import likes_lovely, with_head
from toy_files import write_rows

import subvert as api
from subvert.reporting.change import Change

ROWS = [(f"lovely {number}", "good") for number in range(60)]
# Verification takes the same alphabet, and finds whatever so short a search misses.
QUICK = {"settings": {"scalpel": {"alphabet": "x", "first_tries": 1}}}


def steady(texts):
    return [{"bad": 0.1, "good": 0.9}] * len(texts)


def failing_on(marks, function):
    def failing(texts):
        if any(text in marks for text in texts):
            raise TimeoutError("no answer")
        return function(texts)

    return failing


def test_itself_passes_a_weakened_one_fails_and_a_broken_one_is_inconclusive(
    subvert, zoo, tmp_path
):
    model, data = zoo.trained("bert", "text"), write_rows(tmp_path / "rows.csv", "text", 16)

    def head(name, shift):
        return with_head(zoo, {"negative": (0, 0), "positive": (1, shift)}, folder=tmp_path / name)

    (head("cut", 0) / "model.safetensors").write_bytes(b"half a file")
    for candidate, code, decision in [
        (model, 0, "pass"),
        (head("weak", 50), 1, "regression"),
        (head("nan", float("nan")), 3, "inconclusive"),
        (tmp_path / "cut", 3, "inconclusive"),
    ]:
        flags = ["--baseline", model, "--out", tmp_path / "gate", "--tolerance", 0.2]
        flags += ["--set", "scalpel.first_tries=3", "--set", "scalpel.alphabet=x"]
        status, printed, _ = subvert("gate", candidate, data, *flags)
        assert (status, printed.splitlines()[0]) == (code, f"## Robustness gate: {decision}")
        assert (tmp_path / "gate/gate.md").read_text() == printed
        assert json.loads((tmp_path / "gate/gate.json").read_text())["decision"] == decision


def test_equal_clean_accuracy_does_not_hide_a_loss_under_attack():
    verdict = api.gate(likes_lovely, ROWS, baseline=steady, **QUICK)
    assert [check.decision for check in verdict.checks] == ["pass", "regression"]
    assert not verdict and verdict.candidate.summary["budget"]["max_edits"] == 1
    assert api.gate(steady, ROWS, baseline=likes_lovely, **QUICK)


@pytest.mark.parametrize(
    ("function", "floor", "decision"),
    [(steady, 0.9, "pass"), (steady, 0.99, "inconclusive"), (likes_lovely, 0.5, "regression")],
)
def test_a_floor_is_held_against_the_interval(function, floor, decision):
    assert api.gate(function, ROWS, min_accuracy_under_attack=floor, **QUICK).decision == decision


def test_errors_never_make_a_pass_and_alone_make_no_regression():
    one, every = {"lovely 7"}, {text for text, _ in ROWS}
    for candidate, baseline in [
        (failing_on(one, steady), steady),
        (failing_on(every, steady), steady),
        (likes_lovely, failing_on(every, steady)),
        (lambda texts: [float("nan")] * len(texts), steady),
    ]:
        options = {"min_clean_accuracy": 0, "tolerance": 0.5, **QUICK}
        verdict = api.gate(candidate, ROWS[:20], baseline=baseline, **options)
        assert (verdict.decision, verdict.exit_code) == ("inconclusive", 3)
    assert (
        api.gate(failing_on(one, likes_lovely), ROWS, baseline=steady, **QUICK).decision
        == "regression"
    )


def test_a_gate_needs_labels_and_something_to_compare_with():
    with pytest.raises(api.InputError, match="needs --baseline"):
        api.gate(steady, ROWS)
    with pytest.raises(api.InputError, match="needs labelled rows"):
        api.gate(steady, ["lovely"], baseline=steady)


@pytest.mark.parametrize("shares", [(0.02, 0.02), (0.05, 0.15), (0.3, 0.01)])
def test_the_paired_interval_covers_the_true_change(shares):
    draws = np.random.default_rng(0).multinomial(100, [*shares, 1 - sum(shares)], 1000)
    answers = [(np.repeat([0, 1, 1], draw), np.repeat([1, 0, 1], draw)) for draw in draws]
    intervals = [Change.between(old, new).interval for old, new in answers]
    covered = np.mean([low <= shares[0] - shares[1] <= high for low, high in intervals])
    assert 0.93 < covered < 0.995


def says_good(texts):
    return ["GOOD" if "lovely" in text else "BAD" for text in texts]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attack": "pwws"}, "swaps whole words"),
        ({"baseline": says_good}, "would meet scalpel, and the baseline zeroe"),
    ],
)
def test_a_gate_that_would_be_unfair_or_toothless_is_refused(options, message):
    with pytest.raises(api.InputError, match=message):
        api.gate(likes_lovely, ROWS, min_accuracy_under_attack=0.5, **options)


def test_an_old_pass_does_not_linger_and_a_strangers_folder_is_not_taken(tmp_path):
    assert api.gate(steady, ROWS, baseline=steady, out=tmp_path / "gate", **QUICK)
    with pytest.raises(api.InputError, match="no data file"):
        api.gate(steady, "absent.csv", baseline=steady, out=tmp_path / "gate")
    assert "inconclusive" in (tmp_path / "gate/gate.md").read_text()
    (tmp_path / "candidate").mkdir()
    with pytest.raises(api.InputError, match="in the way"):
        api.gate(steady, ROWS, baseline=steady, out=tmp_path)
