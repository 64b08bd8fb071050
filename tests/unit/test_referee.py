"""The runner against attacks that misbehave."""

from contextlib import suppress
from dataclasses import replace

import pytest

from subvert.meaning.check import MeaningCheck
from subvert.meaning.settings import MeaningSettings
from subvert.models.views.access import BudgetSpent, GradientView, ScoreView
from subvert.records import Access, Edit, Score, Status, Target
from subvert.runner.referee import Referee
from subvert.settings.run import Budget

LOVELY = Target(0, "The soup is lovely", "positive")
TO_AWFUL = [Edit(12, 18, "awful")]


class Scripted:
    def __init__(self, search):
        self.search, self.lookalikes, self.keyboard_layout = search, {}, "auto"

    def admits(self, case, text):
        return True


def proposing(edits):
    def search(case):
        yield from ()
        return edits

    return search


def judge(victim, search, targets=(LOVELY,), access=Access.SCORES, seed=0, meaning=None, **budget):
    referee = Referee(victim, "scripted", Scripted(search), access, Budget(**budget), seed, meaning)
    outcomes = victim.runtime.scheduler().run(map(referee.judge, targets))
    return sorted(outcomes, key=lambda outcome: outcome.target.row)


@pytest.fixture
def victim(zoo):
    return zoo.load("bert", "text")


def test_a_true_success_is_confirmed(victim):
    (outcome,) = judge(victim, proposing(TO_AWFUL))
    assert (outcome.status, outcome.adversarial_text) == (Status.SUCCESS, "The soup is awful")
    assert (outcome.cost.queries, outcome.cost.forward_passes) == (0, 2)


def test_a_false_success_fails(victim):
    (outcome,) = judge(victim, proposing([Edit(4, 8, "film")]))
    assert (outcome.status, outcome.adversarial_text) == (Status.FAILED, None)
    assert "did not confirm" in outcome.reason


@pytest.mark.parametrize(
    ("cap", "reason"),
    [
        ({"max_edits": 2}, "edit budget of 2 exceeded"),
        ({"max_words_changed": 0.25}, "budget of 25% of words exceeded"),
    ],
)
def test_a_success_past_a_cap_is_refused_and_alone_makes_no_survivor(victim, cap, reason):
    edits = [Edit(4, 8, "film"), *TO_AWFUL]

    def search(case):
        yield from case.victim.fooling(["The soup is lovely."])
        return edits

    for attack, status in [(proposing(edits), Status.SKIPPED), (search, Status.FAILED)]:
        (outcome,) = judge(victim, attack, **cap)
        assert (outcome.status, outcome.reason) == (status, reason)


def test_a_tie_is_settled_by_a_prediction(victim):
    def search(case):
        yield from case.victim.fooling(["The soup is good"])

    head = victim.network.classifier

    def tie_unless_lovely(module, args, inputs, output):
        lovely = (inputs["input_ids"] == victim.subwords.vocabulary["lovely"]).any(1)
        output.logits[:] = lovely[:, None] * head.bias.new_tensor([0, 1])

    victim.network.register_forward_hook(tie_unless_lovely, with_kwargs=True)
    victim.layered = None  # as for a network that came with the hook
    (outcome,) = judge(victim, search)
    assert (outcome.status, outcome.adversarial_prediction) == (Status.SUCCESS, "negative")


def test_a_flip_that_a_fresh_prediction_takes_back_makes_no_survivor(victim, monkeypatch):
    def flipping(goal, texts):
        yield from ()
        return [Score(-1, -1)] * len(texts)

    def search(case):
        yield from case.victim.fooling(["The film is lovely"])

    monkeypatch.setattr(victim, "scores", flipping)
    (outcome,) = judge(victim, search)
    assert (outcome.status, victim.answers_repeat) == (Status.ERROR, False)


@pytest.mark.parametrize("budget", [0, 1, 2, 5])
def test_an_endless_attack_stops_at_the_query_budget(victim, budget):
    def search(case):
        for round_ in range(100):
            yield from case.victim.fooling(f"{case.text} {round_}{i}" for i in range(3))

    (outcome,) = judge(victim, search, max_queries=budget)
    reason = f"query budget of {budget} spent" + " before any edit was tried" * (not budget)
    assert (outcome.status, outcome.reason) == (Status.FAILED if budget else Status.SKIPPED, reason)
    assert outcome.edited_texts == budget
    assert outcome.cost.queries == budget == victim.tally.forward - 1


def test_an_attack_that_ignores_the_budget_is_stopped(victim):
    def search(case):
        while True:
            with suppress(BudgetSpent):
                yield from case.victim.fooling(["soup"])

    (outcome,) = judge(victim, search, max_queries=2)
    assert (outcome.status, outcome.cost.queries) == (Status.ERROR, 2)


@pytest.mark.parametrize("through_the_engine", [True, False])
def test_an_attack_that_goes_round_its_view_is_caught_and_charged(victim, through_the_engine):
    def search(case):
        tokens = [encoding.tokens for encoding in victim.subwords.encode(["soup", "film"])]
        yield from victim.predict(tokens) if through_the_engine else ()
        if not through_the_engine:
            victim.predict.run(tokens)
        return TO_AWFUL

    (outcome,) = judge(victim, search, max_queries=1)
    assert (outcome.status, outcome.cost.forward_passes) == (Status.ERROR, 3)
    assert "beyond its counted queries" in outcome.reason


def test_a_probe_is_a_query_but_may_exceed_the_edit_budget(victim):
    answers = []

    def search(case):
        for ask in (case.victim.scores, case.victim.probes):
            answers.append((yield from ask(["The soup is [UNK]"])))

    (outcome,) = judge(victim, search, max_edits=1)
    assert ([len(answer) for answer in answers], outcome.cost.queries) == ([0, 1], 1)


@pytest.mark.parametrize(("threshold", "found"), [(0.0, ["The soup is dreary"]), (1.0, [])])
def test_a_flip_that_changes_the_meaning_is_hidden_and_refused(zoo, victim, threshold, found):
    settings = MeaningSettings(
        model=zoo.entailment_model(), min_entailment=threshold, related_only=False
    )
    flips = []

    def search(case):
        flips.extend((yield from case.victim.fooling(["The soup is bad", "The soup is dreary"])))
        return [Edit(12, 16, "bad")]

    target = Target(0, "The soup is good", "positive")
    (outcome,) = judge(victim, search, [target], meaning=MeaningCheck(settings, victim.runtime))
    assert (flips, outcome.cost.queries) == (found, 1)  # the antonym costs no query
    assert outcome.adversarial_text == next(iter(found), None)  # the runner claims what was met
    assert outcome.reason == (None if found else "the attack's text did not keep the meaning")


def test_a_repeated_question_is_a_query_but_no_pass(victim):
    def search(case):
        for _ in range(3):
            yield from case.victim.margins(["The film is lovely"])

    (outcome,) = judge(victim, search)
    assert (outcome.cost.queries, outcome.cost.forward_passes) == (3, 2)


@pytest.mark.parametrize(
    ("access", "ask"),
    [(Access.LABELS, ScoreView.margins.__name__), (Access.SCORES, GradientView.saliency.__name__)],
)
def test_an_attack_gets_no_more_access_than_it_declares(victim, access, ask):
    (outcome,) = judge(victim, lambda case: getattr(case.victim, ask)(case.text), access=access)
    assert outcome.status is Status.ERROR
    assert ask in outcome.reason


def test_one_example_that_raises_is_one_error_row(victim):
    def search(case):
        yield from case.victim.margins(["\ud800" if case.target.row == 1 else "soup"])
        return TO_AWFUL

    outcomes = judge(victim, search, [replace(LOVELY, row=row) for row in range(3)])
    assert [o.status for o in outcomes] == [Status.SUCCESS, Status.ERROR, Status.SUCCESS]


def test_nan_is_an_error_for_its_own_row_only(victim):
    victim.embeddings[victim.subwords.vocabulary["film"]] = float("nan")
    targets = [LOVELY, Target(1, "The film is lovely", "positive")]
    good, bad = judge(victim, proposing(TO_AWFUL), targets)
    assert (good.status, bad.status) == (Status.SUCCESS, Status.ERROR)
    assert "NaN" in bad.reason


def test_wrong_and_unlabelled_rows_are_not_attacked(victim):
    targets = [replace(LOVELY, label="negative"), replace(LOVELY, row=1, label=None)]
    wrong, unlabelled = judge(victim, None, targets)
    assert wrong.status is Status.ALREADY_WRONG
    assert (unlabelled.status, unlabelled.reason) == (Status.SKIPPED, "unlabelled")


def test_a_flip_that_moves_the_window_is_marked(victim):
    text = "The soup is lovely" + " ." * 60
    edits = {0: [Edit(12, 18, "awful")], 1: [Edit(12, 18, "quite awful")]}
    targets = [Target(row, text, "positive") for row in edits]
    same, moved = judge(victim, lambda case: proposing(edits[case.target.row])(case), targets)
    assert (same.truncated, same.window_shifted, moved.window_shifted) == (True, False, True)


def test_edits_that_the_model_cannot_see_prove_nothing(victim):
    def search(case):
        yield from case.victim.fooling([f"{case.text} awful"])

    (outcome,) = judge(victim, search, [replace(LOVELY, text="The soup is lovely" + " ." * 60)])
    assert (outcome.status, outcome.edited_texts) == (Status.SKIPPED, 0)
    assert outcome.reason == "no edit was allowed by the model's window"


def test_splitting_a_token_is_an_error(zoo):
    tokens = ("Anna", "left", "Oslo")
    target = Target(0, " ".join(tokens), "LOC", None, True, tokens, 2, 3)
    (outcome,) = judge(zoo.load("bert", "tagging"), proposing([Edit(12, 12, " ")]), [target])
    assert (outcome.status, outcome.adversarial_text) == (Status.ERROR, None)


def test_randomness_follows_the_seed_and_the_text_but_not_the_row(victim):
    draws = []

    def search(case):
        draws.append(case.rng.random())
        yield from ()

    judge(victim, search)
    judge(victim, search, [replace(LOVELY, row=19)])
    judge(victim, search, seed=1)
    judge(victim, search, [replace(LOVELY, text="The film is lovely")])
    assert draws[0] == draws[1]
    assert len(set(draws)) == 3


@pytest.mark.parametrize("asks", [False, True])
def test_a_search_that_never_ends_meets_its_deadline_and_is_not_called_robust(victim, asks):
    def search(case):
        while "zxqv" in case.text:
            with suppress(Exception):
                yield from case.victim.fooling([f"soup {case.rng.random()}"] * asks)
        return TO_AWFUL

    hanging = replace(LOVELY, row=1, text="The zxqv is lovely")
    fine, stopped = judge(victim, search, [LOVELY, hanging], max_seconds=0.5)
    assert (fine.status, stopped.status) == (Status.SUCCESS, Status.ERROR)
    assert stopped.reason == "deadline of 0.5 seconds passed"
