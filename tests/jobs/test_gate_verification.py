"""A gate passes only on the true accuracy under one edit, and verifies no more than it must."""

import pytest
from heads import counting

import subvert as api
from subvert.attacks.exhaustive.attack import Exhaustive
from subvert.attacks.scalpel.attack import Scalpel
from subvert.records import Verified

ROWS = [(f"q{chr(97 + n // 26)}{chr(97 + n % 26)} is it", "ok") for n in range(100)]
TEXTS = [text for text, _ in ROWS]


@pytest.fixture(autouse=True)
def misled_search(monkeypatch):
    """Let the search try only an x before the text, as if the model had misled it."""

    def search(self, case):
        yield from case.victim.fooling([f"x{case.text}"])

    monkeypatch.setattr(Scalpel, "search", search)


def gate(model, rows=ROWS, **options):
    return api.gate(model, rows, settings={"scalpel": {"alphabet": "x"}}, quiet=True, **options)


def with_flips(texts):
    """Make a function whose scores are 0 or 1, and which is wrong only on these texts."""
    wrong = set(texts)
    return counting(lambda batch: [{"ok": 1 - (t in wrong), "no": 0 + (t in wrong)} for t in batch])


def hidden(texts):
    return with_flips(f"{text}x" for text in texts)


def plain(texts):
    return with_flips(f"x{text}" for text in texts)


def verified(audit):
    return int(audit.outcomes["verified"].count())


def test_a_floor_that_only_the_search_clears_is_a_regression():
    options = {"min_accuracy_under_attack": 0.5}
    unverified = gate(hidden(TEXTS[20:]), verify="none", **options)
    assert unverified.decision == "inconclusive" and "at most 100.0%" in unverified.markdown
    assert gate(hidden(TEXTS[20:]), **options).decision == "regression"


def test_a_floor_far_below_the_truth_passes_on_a_sample():
    verdict = gate(hidden(TEXTS[90:]), min_accuracy_under_attack=0.5)
    (check,) = verdict.checks
    assert verdict and (check.one_edit.basis, check.one_edit.checked) == ("sampled", 32)
    assert check.one_edit.low < 0.9 < check.one_edit.high and "sampled" in verdict.markdown


def test_hidden_flips_do_not_match_a_baseline_that_has_none():
    verdict = gate(hidden(TEXTS[50:]), baseline=hidden(()))
    assert verdict.decision == "regression" and verified(verdict.candidate) < 50
    # It was verified only where the candidate fell, which says nothing of its other survivors.
    assert verdict.baseline.summary["one_edit_accuracy"]["basis"] == "upper_bound"


@pytest.mark.parametrize(("new", "old"), [(plain, hidden), (hidden, plain)])
def test_models_with_the_same_truth_match_whatever_the_search_finds(new, old):
    assert gate(new(TEXTS[50:]), baseline=old(TEXTS[50:]))


def test_a_baseline_that_shares_the_flips_is_not_verified():
    verdict = gate(hidden(TEXTS[80:]), baseline=hidden(TEXTS[80:]))
    assert verdict and verified(verdict.baseline) == 0 and verified(verdict.candidate) > 54


def test_without_verification_a_loss_still_shows():
    verdict = gate(plain(TEXTS[50:]), baseline=hidden(()), verify="none")
    assert verdict.decision == "regression"
    assert not gate(hidden(()), baseline=hidden(()), verify="none")


def test_under_another_cap_no_floor_passes_and_flips_are_still_exchanged():
    verdict = gate(hidden(()), ROWS[:20], min_accuracy_under_attack=0.1, max_edits=2)
    assert verdict.decision == "inconclusive" and "--max-edits 1" in verdict.notes[0]
    assert gate(plain(TEXTS[50:]), baseline=plain(TEXTS[50:]), max_edits=2)


def test_too_few_calls_are_inconclusive_and_the_number_that_it_names_is_enough():
    function, options = hidden(()), {"rows": ROWS[:20], "min_accuracy_under_attack": 0.8}
    verdict = gate(function, max_calls=200, **options)
    assert verdict.decision == "inconclusive" and sum(map(len, function.batches)) <= 200
    needed = int(verdict.notes[1].split("up to ")[1].split()[0].replace(",", ""))
    assert gate(hidden(()), max_calls=200 + needed, **options)


def test_a_saved_baselines_unverified_survivors_make_no_regression(tmp_path):
    gate(hidden(TEXTS[50:]), min_clean_accuracy=0.5, out=tmp_path)
    verdict = gate(hidden(TEXTS[50:]), baseline=tmp_path)
    assert verdict.decision == "inconclusive"
    assert gate(hidden(()), baseline=tmp_path)


def test_a_saved_baseline_that_misled_its_search_makes_no_regression(tmp_path):
    gate(hidden(TEXTS[50:]), min_clean_accuracy=0.5, out=tmp_path)
    same_truth = with_flips(flip for text in TEXTS[50:] for flip in (f"x{text}", f"{text}x"))
    assert gate(same_truth, baseline=tmp_path).decision == "inconclusive"


def test_a_saved_baseline_whose_sample_held_shows_a_regression(tmp_path):
    gate(hidden(()), min_accuracy_under_attack=0.5, out=tmp_path)
    assert gate(plain(TEXTS[88:]), baseline=tmp_path).decision == "regression"


@pytest.mark.parametrize(("floor", "decision"), [(0.8, "pass"), (0.93, "inconclusive")])
def test_a_floor_and_the_interval_allow_for_a_screens_misses(monkeypatch, floor, decision):
    def verdict(basis):
        def search(self, case):
            yield from case.victim.fooling([f"{case.text}x"])
            return basis

        monkeypatch.setattr(Exhaustive, "search", search)
        return gate(hidden(()), min_accuracy_under_attack=floor, verify="screen")

    exact, screened = verdict(Verified.EXACT), verdict(Verified.SCREENED)
    assert (exact.decision, screened.decision) == ("pass", decision)
    assert ("--verify exact" in (screened.checks[0].reason or "")) == (decision != "pass")
    sure, unsure = exact.checks[0].one_edit, screened.checks[0].one_edit
    assert (unsure.value, unsure.high) == (sure.value, sure.high)
    assert unsure.low == pytest.approx(0.9 * sure.low)
