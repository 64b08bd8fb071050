"""One target from start to verdict."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from subvert.attacks.base import Attack, Case, NothingToEdit
from subvert.batching import Request, Search, Tally
from subvert.cache import digest
from subvert.deadline import Deadline, OutOfTime
from subvert.errors import first_line
from subvert.goals import Goal, goal_for
from subvert.lexicon.edit_kinds import edit_kinds
from subvert.lexicon.spelling import makes_real_word
from subvert.models.subwords import Encoding
from subvert.models.victim import Victim
from subvert.models.views import VIEWS, BudgetSpent, Constraint, hardest_texts
from subvert.records import Access, Cost, Edit, Outcome, Status, Target
from subvert.settings.run import Budget
from subvert.shortages import shortage_in
from subvert.text import (
    apply_edits,
    edit_distance,
    is_visible,
    share_of_words_changed,
    splits_an_emoji,
)

Result = TypeVar("Result")


class Referee:
    def __init__(
        self,
        victim: Victim,
        name: str,
        attack: Attack[Any],
        access: Access,
        budget: Budget,
        seed: int,
        meaning: Constraint | None = None,
    ) -> None:
        self._victim, self._name, self._attack = victim, name, attack
        self._access, self._budget, self._seed = access, budget, seed
        self._meaning = meaning

    def judge(self, target: Target, prediction: str | None = None) -> Search[Outcome]:
        """Whatever goes wrong becomes this target's `error` row, unless this machine is short.

        `prediction` is the victim's answer to the clean text, if that has been asked already.
        """
        outcome = Outcome(target, self._name, Status.ERROR, prediction=prediction)
        outcome.cost.forward_passes += prediction is not None
        try:
            outcome.status, outcome.reason = yield from self._play(outcome)
        except NothingToEdit:
            outcome.status, outcome.reason = Status.SKIPPED, "nothing to edit"
        except BudgetSpent:
            outcome.status = Status.FAILED
            outcome.reason = f"query budget of {self._budget.max_queries} spent"
        except OutOfTime:
            outcome.reason = f"deadline of {self._budget.max_seconds:g} seconds passed"
        except Exception as error:
            runs_here = self._victim.access is Access.GRADIENTS  # a function may call another host
            if runs_here and shortage_in(error):
                raise
            outcome.reason = f"{type(error).__name__}: {first_line(error)}"
        return outcome

    def _play(self, outcome: Outcome) -> Search[tuple[Status, str | None]]:
        target = outcome.target
        goal = goal_for(target, self._victim.labels)
        charged = partial(_charged, cost=outcome.cost, victim=self._victim.tally)
        if outcome.prediction is None:
            outcome.prediction = yield from charged(self._victim.answer(goal, target.text))
        encoding = self._victim.window(goal, target.text)
        outcome.truncated = encoding is not None and encoding.truncated
        if target.label is None:
            return Status.SKIPPED, "unlabelled"
        if outcome.prediction is None:
            return Status.SKIPPED, "the model does not see the whole entity"
        if outcome.prediction != target.label:
            return Status.ALREADY_WRONG, None
        if not is_visible(target.text):
            raise NothingToEdit
        view = VIEWS[self._access](self._victim, goal, self._budget, outcome.cost, self._meaning)
        cut = outcome.truncated and not target.tokens
        focus = encoding.seen_span if encoding and cut else goal.focus
        deadline = Deadline(self._budget.max_seconds)
        case = Case(target, focus, view, self._rng(target))
        try:
            proposal = yield from charged(self._attack.search(case), deadline=deadline)
        finally:
            outcome.hardest = hardest_texts(view)
            outcome.diagnostics = {str(k): float(v) for k, v in case.diagnostics.items()}
        if self._overspent(outcome.cost):
            return Status.ERROR, "the attack used the victim beyond its counted queries"
        if not proposal:
            if outcome.cost.queries == self._budget.max_queries:
                raise BudgetSpent
            return Status.FAILED, None
        return (yield from charged(self._confirm(outcome, goal, encoding, proposal)))

    def _confirm(
        self, outcome: Outcome, goal: Goal, original: Encoding | None, proposal: Sequence[Edit]
    ) -> Search[tuple[Status, str | None]]:
        target = outcome.target
        edits = tuple(sorted(proposal, key=lambda edit: (edit.start, edit.end)))
        text = apply_edits(target.text, edits)
        if not (goal.admits_text(text) and all(map(goal.admits_edit, edits))):
            return Status.ERROR, "the attack split, emptied or hid a token"
        if splits_an_emoji(target.text, text):
            return Status.FAILED, "the attack's text split an emoji"
        distance = edit_distance(target.text, text)
        if self._budget.max_edits is not None and distance > self._budget.max_edits:
            return Status.FAILED, f"edit budget of {self._budget.max_edits} exceeded"
        share = self._budget.max_words_changed
        if share is not None and share_of_words_changed(target.text, edits) > share:
            return Status.FAILED, f"budget of {share:.0%} of words exceeded"
        prediction = yield from self._victim.answer(goal, text)
        if not goal.is_broken(prediction):
            return Status.FAILED, "a fresh prediction did not confirm the attack's text"
        if self._meaning and not (yield from self._meaning.keeps(target.text, [text]))[0]:
            return Status.FAILED, "the attack's text did not keep the meaning"
        outcome.adversarial_text, outcome.adversarial_prediction = text, prediction
        outcome.edits, outcome.edit_distance = edits, distance
        outcome.edit_kinds = edit_kinds(target.text, edits, self._attack.lookalikes)
        outcome.makes_real_word = makes_real_word(target.text, text)
        if original and (encoding := self._victim.window(goal, text)):
            outcome.window_shifted = _window_shifted(original, encoding, edits)
        return Status.SUCCESS, None

    def _overspent(self, cost: Cost) -> bool:
        if self._access is Access.GRADIENTS:
            return False
        runtime = self._victim.runtime
        passes_a_query = 1 if runtime.dtype == runtime.exact_dtype else 2
        return bool(cost.backward_passes) or cost.forward_passes > 1 + passes_a_query * cost.queries

    def _rng(self, target: Target) -> np.random.Generator:
        # The content is the example's identity, so moving a row changes nothing.
        key = digest(self._seed, self._name, target.text, target.context, target.token_start)
        return np.random.default_rng(int(key, 16))


def _charged(
    search: Search[Result], cost: Cost, victim: Tally, deadline: Deadline | None = None
) -> Search[Result]:
    """Pass on a search's requests, and add the passes that they took to `cost`."""
    clock = deadline or Deadline()

    def resume(step: Callable[[Any], Request], value: Any) -> Request:
        # Passes that happen here, and not in a request, are the attack's own calls to the victim.
        forward, backward = victim.forward, victim.backward
        try:
            with clock.running():
                return step(value)
        finally:
            cost.forward_passes += victim.forward - forward
            cost.backward_passes += victim.backward - backward

    try:
        request = resume(search.send, None)
        while True:
            failure = None
            try:
                answers = yield request
            except Exception as error:
                failure = error
            if request.operation.tally is victim:
                cost.forward_passes += request.passes.forward
                cost.backward_passes += request.passes.backward
            else:
                cost.proxy_passes += request.passes.total
            cost.proxy_passes += request.helper_passes
            if request.passes.total:  # or else it is work done once for all targets
                clock.spend(request.seconds)
            request = resume(search.throw, failure) if failure else resume(search.send, answers)
    except StopIteration as end:
        return end.value


def _window_shifted(before: Encoding, after: Encoding, edits: Sequence[Edit]) -> bool:
    """Whether the edits moved text into or out of the model's window."""
    if not (before.truncated or after.truncated):
        return False
    start, end = before.seen_span

    def moved(edits: Sequence[Edit]) -> int:
        return sum(len(edit.replacement) - (edit.end - edit.start) for edit in edits)

    start += moved([edit for edit in edits if edit.start < start])
    end += moved([edit for edit in edits if edit.end <= end])
    return after.seen_span != (start, end) or after.context_length != before.context_length
