"""One target from start to verdict."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal
from subvert.errors import first_line
from subvert.errors.messages import shortage_in
from subvert.lexicon.edit_kinds import edit_kinds
from subvert.lexicon.tables import makes_real_word
from subvert.models.evidence import Evidence
from subvert.models.subwords import Encoding
from subvert.models.victim import Victim
from subvert.models.views import EDIT_CAP, VIEWS, BudgetSpent, Constraint
from subvert.records import (
    QUERY_BUDGET,
    SEARCH_ENDED,
    Access,
    Cost,
    Edit,
    Outcome,
    Status,
    Target,
    Verified,
)
from subvert.runner.charging import charge
from subvert.runner.repeats import AnswerChanged, RepeatCheck
from subvert.scheduling.deadline import Deadline, NoAnswerInTime, OutOfTime
from subvert.scheduling.scheduler import Search
from subvert.settings.run import Budget
from subvert.storage.cache import digest
from subvert.tasks.goal import Goal
from subvert.text import (
    apply_edits,
    edit_distance,
    is_visible,
    share_of_words_changed,
    splits_an_emoji,
)

_NOTHING_TO_EDIT = "nothing to edit"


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
        self._meaning, self._repeats = meaning, RepeatCheck(victim)

    def judge(
        self, target: Target, prediction: str | None = None, queries: int = 0
    ) -> Search[Outcome]:
        """Whatever goes wrong becomes this target's `error` row, unless this machine is short.

        `prediction` is the victim's answer to the clean text, if that has been asked already.
        `queries` are those that an earlier search has spent of the same budget.
        """
        outcome = Outcome(target, self._name, Status.ERROR, prediction=prediction)
        outcome.cost.queries = queries
        outcome.cost.forward_passes += prediction is not None
        try:
            outcome.status, outcome.reason = yield from self._play(outcome)
        except (OutOfTime, NoAnswerInTime):
            outcome.reason = f"deadline of {self._budget.max_seconds:g} seconds passed"
        except AnswerChanged as error:
            outcome.reason = str(error)
        except Exception as error:
            if not self._victim.is_function and shortage_in(error):  # it may call another host
                raise
            outcome.reason = f"{type(error).__name__}: {first_line(error)}"
        return outcome

    def _play(self, outcome: Outcome) -> Search[tuple[Status, str | None]]:
        target = outcome.target
        goal = self._victim.goal(target)
        charged = partial(charge, cost=outcome.cost, victim=self._victim.tally)
        encoding = self._victim.window(goal, target.text)
        outcome.truncated = encoding is not None and encoding.truncated
        # A defence may shorten the text, and so bring more of it into sight.
        seen = encoding is None or self._victim.defence or goal.is_in_sight(encoding.seen_span)
        if outcome.prediction is None and seen:
            outcome.prediction = yield from charged(self._victim.answer(goal, target.text))
        if target.label is None:
            return Status.SKIPPED, "unlabelled"
        if outcome.prediction is None:
            unseen = "the whole entity" if target.tokens else "any piece of the text"
            return Status.SKIPPED, f"the model does not see {unseen}"
        if outcome.prediction != target.label:
            return Status.ALREADY_WRONG, None
        sight = encoding.seen_span if encoding and encoding.truncated else None
        window = sight and goal.window(sight)
        evidence = Evidence(target.text, window)
        view = VIEWS[self._access](
            self._victim, goal, self._budget, outcome.cost, self._meaning, evidence
        )
        case = Case(target, window or goal.focus, view, self._rng(target), sight=sight)
        try:
            ending = yield from self._search(outcome, case, goal, evidence)
        finally:
            outcome.edited_texts, outcome.hardest = evidence.edited_texts, evidence.hardest
            outcome.diagnostics = {str(k): float(v) for k, v in case.diagnostics.items()}
        text = outcome.adversarial_text
        if text is not None and encoding and (after := self._victim.window(goal, text)):
            outcome.window_shifted = _window_shifted(encoding, after, outcome.edits)
        return ending

    def _search(
        self, outcome: Outcome, case: Case[Any], goal: Goal, evidence: Evidence
    ) -> Search[tuple[Status, str | None]]:
        """A survivor needs as much proof as a success: an edited text that it withstood."""
        charged = partial(charge, cost=outcome.cost, victim=self._victim.tally)
        proposal: Proposal = None
        cause, verified = _NOTHING_TO_EDIT, None
        with suppress(NothingToEdit):
            if is_visible(case.text):
                with suppress(BudgetSpent):
                    search = self._attack.search(case)
                    proposal = yield from charged(
                        search, deadline=Deadline(self._budget.max_seconds)
                    )
                spent = outcome.cost.queries == self._budget.max_queries
                cause = f"{QUERY_BUDGET} {outcome.cost.queries} spent" if spent else SEARCH_ENDED
        if isinstance(proposal, Verified):
            verified, proposal = proposal, None
        if self._overspent(outcome.cost):
            return Status.ERROR, "the attack used the victim beyond its counted queries"
        if evidence.original_flipped:
            raise self._repeats.changed()
        for edits in self._claims(case, goal, proposal, evidence):
            text = apply_edits(case.text, edits)
            if not (goal.admits_text(text) and all(map(goal.admits_edit, edits))):
                return Status.ERROR, "the attack split, emptied or hid a token"
            refusal = yield from charged(self._confirm(outcome, case, goal, edits, evidence))
            if refusal is None:
                return Status.SUCCESS, None
            cause = refusal if proposal else cause
        if not evidence.withstood:
            return Status.SKIPPED, self._why_untried(cause, evidence)
        yield from charged(self._repeats.of_survivor(goal, case.victim.queries_left))
        outcome.verified = verified
        return Status.FAILED, SEARCH_ENDED if cause == _NOTHING_TO_EDIT else cause

    def _claims(
        self, case: Case[Any], goal: Goal, proposal: Sequence[Edit] | None, evidence: Evidence
    ) -> Iterator[tuple[Edit, ...]]:
        """The attack's own, and then any flip that it met and let go, as when its budget ended."""
        flip = evidence.nearest_flip or evidence.tie
        if proposal:
            yield tuple(sorted(proposal, key=lambda edit: (edit.start, edit.end)))
        if flip is not None and self._attack.admits(case, flip):
            yield tuple(goal.edits_to(flip))

    def _confirm(
        self,
        outcome: Outcome,
        case: Case[Any],
        goal: Goal,
        edits: tuple[Edit, ...],
        evidence: Evidence,
    ) -> Search[str | None]:
        """Record a success, or say why this is none."""
        original = case.text
        text = apply_edits(original, edits)
        if splits_an_emoji(original, text):
            return "the attack's text split an emoji"
        distance = edit_distance(original, text)
        if self._budget.max_edits is not None and distance > self._budget.max_edits:
            return f"edit budget of {self._budget.max_edits} exceeded"
        share = self._budget.max_words_changed
        if share is not None and share_of_words_changed(original, edits) > share:
            return f"budget of {share:.0%} of words exceeded"
        prediction = yield from self._victim.answer(goal, text)
        broken = goal.is_broken(prediction)
        if (broken and text == original) or (not broken and evidence.flipped(text)):
            raise self._repeats.changed()
        if not broken:
            evidence.count(text, flipped=False)
            return "a fresh prediction did not confirm the attack's text"
        if self._meaning and not (yield from self._meaning.keeps(original, [text]))[0]:
            return "the attack's text did not keep the meaning"
        yield from self._repeats.of_success(goal, text, case.victim.queries_left)
        evidence.count(text, flipped=True)
        outcome.adversarial_text, outcome.adversarial_prediction = text, prediction
        outcome.edits, outcome.edit_distance = edits, distance
        outcome.edit_kinds = edit_kinds(
            original, edits, self._attack.lookalikes, self._attack.keyboard_layout
        )
        outcome.makes_real_word = makes_real_word(original, text)
        return None

    def _why_untried(self, cause: str, evidence: Evidence) -> str:
        rules = [rule for rule, _ in evidence.refusals.most_common(1)]
        rules += [EDIT_CAP] * (self._budget.max_edits == 0)
        if cause.startswith(QUERY_BUDGET):
            return f"{cause} before any edit was tried"
        if cause not in (SEARCH_ENDED, _NOTHING_TO_EDIT):
            return cause
        if rules:
            return f"no edit was allowed by {rules[0]}"
        return cause if cause == _NOTHING_TO_EDIT else "the attack found no edit to try"

    def _overspent(self, cost: Cost) -> bool:
        if self._access is Access.GRADIENTS:
            return False
        passes_a_query = 1 if self._victim.is_function else 2  # a near tie is scored again
        hidden = cost.backward_passes or cost.partial_passes
        return bool(hidden) or cost.forward_passes > 1 + passes_a_query * cost.queries

    def _rng(self, target: Target) -> np.random.Generator:
        # The content is the example's identity, so moving a row changes nothing.
        key = digest(self._seed, self._name, target.text, target.context, target.token_start)
        return np.random.default_rng(int(key, 16))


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
