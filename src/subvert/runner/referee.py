"""Run one attack on one target, check what it claims, and decide the outcome."""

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
from subvert.models.inputs.subwords import Encoding
from subvert.models.victims.victim import Victim
from subvert.models.views.access import EDIT_CAP, VIEWS, BudgetSpent, Constraint
from subvert.models.views.evidence import Evidence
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
    # Training sets this to collect texts. An audit does not, since they would fill the memory.
    hardest: dict[Target, tuple[str, ...]] | None = None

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
        """Attack one target and return its outcome.

        An exception becomes this target's `error` row, unless it shows that this machine is short
        of a resource such as memory. `prediction` is the victim's answer to the clean text, if that
        is already known. `queries` is how much of the query budget an earlier search has spent.
        """
        outcome = Outcome(target, self._name, Status.ERROR, prediction=prediction)
        outcome.cost.queries = queries
        if prediction is not None:
            outcome.cost.forward_passes += 1
        try:
            outcome.status, outcome.reason = yield from self._attack_target(outcome)
        except (OutOfTime, NoAnswerInTime):
            outcome.reason = f"deadline of {self._budget.max_seconds:g} seconds passed"
        except AnswerChanged as error:
            outcome.reason = str(error)
        except Exception as error:
            if shortage_in(error) and not self._victim.is_own_failure(error):
                raise
            outcome.reason = f"{type(error).__name__}: {first_line(error)}"
        return outcome

    def _attack_target(self, outcome: Outcome) -> Search[tuple[Status, str | None]]:
        """Search the target if the victim gets it right. Return the status and its reason."""
        target = outcome.target
        goal = self._victim.goal(target)
        charged = partial(charge, cost=outcome.cost, victim=self._victim.tally)
        encoding = self._victim.window(goal, target.text)
        outcome.truncated = encoding is not None and encoding.truncated
        # A defence may shorten the text, and so bring more of it into the model's window.
        seen = encoding is None or self._victim.defence or goal.is_in_sight(encoding.seen_span)
        if outcome.prediction is None and seen:
            outcome.prediction = yield from charged(self._victim.answer(goal, target.text))
        if target.label is None:
            return Status.SKIPPED, "unlabelled"
        if outcome.prediction is None:
            return Status.SKIPPED, f"the model does not see {goal.must_see}"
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
            outcome.edited_texts = evidence.edited_texts
            if self.hardest is not None:
                self.hardest[outcome.target] = evidence.hardest
            outcome.diagnostics = {str(k): float(v) for k, v in case.diagnostics.items()}
        if ending[0] is Status.SUCCESS and encoding:
            after = self._victim.window(goal, apply_edits(target.text, outcome.edits))
            assert after is not None  # a victim that has a window has one for every text
            outcome.window_shifted = _window_shifted(encoding, after, outcome.edits)
        return ending

    def _search(
        self, outcome: Outcome, case: Case[Any], goal: Goal, evidence: Evidence
    ) -> Search[tuple[Status, str | None]]:
        """Run the search and check its claims. Return the status and its reason.

        A target counts as a survivor only if the victim withstood at least one edited text.
        """
        charged = partial(charge, cost=outcome.cost, victim=self._victim.tally)
        proposal: Proposal = None
        reason, verified = _NOTHING_TO_EDIT, None
        with suppress(NothingToEdit):
            if is_visible(case.text):
                with suppress(BudgetSpent):
                    search = self._attack.search(case)
                    proposal = yield from charged(
                        search, deadline=Deadline(self._budget.max_seconds)
                    )
                spent = outcome.cost.queries == self._budget.max_queries
                reason = f"{QUERY_BUDGET} {outcome.cost.queries} spent" if spent else SEARCH_ENDED
        if isinstance(proposal, Verified):
            verified, proposal = proposal, None
        if self._overspent(outcome.cost):
            return Status.ERROR, "the attack used the victim beyond its counted queries"
        if evidence.original_flipped:
            raise self._repeats.changed()
        for edits in self._claims(case, goal, proposal, evidence, verified is not None):
            text = apply_edits(case.text, edits)
            if not (goal.admits_text(text) and all(map(goal.admits_edit, edits))):
                return Status.ERROR, "the attack split, emptied or hid a token"
            refusal = yield from charged(self._confirm(outcome, case, goal, edits, evidence))
            if refusal is None:
                return Status.SUCCESS, None
            reason = refusal if proposal else reason
        if not evidence.withstood:
            return Status.SKIPPED, self._why_untried(reason, evidence)
        yield from charged(self._repeats.check_survivor(goal, case.victim.queries_left))
        # A function's answer that is not a label, such as `rate limited`, may hide a flip.
        if not (self._victim.answers_every_text and evidence.lacks_answers):
            outcome.verified = verified
        return Status.FAILED, SEARCH_ENDED if reason == _NOTHING_TO_EDIT else reason

    def _claims(
        self,
        case: Case[Any],
        goal: Goal,
        proposal: Sequence[Edit] | None,
        evidence: Evidence,
        all_ties: bool,
    ) -> Iterator[tuple[Edit, ...]]:
        """Yield the edits that may be a success, starting with the attack's own proposal.

        Next comes a flip that the search met but did not return, as when its budget ran out.
        Only a prediction shows who wins a tie, so a target is not verified before `all_ties` are.
        """
        ties = list(evidence.ties)[: None if all_ties else 1]
        flips = ties if evidence.nearest_flip is None else [evidence.nearest_flip]
        if proposal:
            yield tuple(sorted(proposal, key=lambda edit: (edit.start, edit.end)))
        for flip in flips:
            if self._attack.admits(case, flip):
                yield tuple(goal.edits_to(flip))

    def _confirm(
        self,
        outcome: Outcome,
        case: Case[Any],
        goal: Goal,
        edits: tuple[Edit, ...],
        evidence: Evidence,
    ) -> Search[str | None]:
        """Check the edits with a fresh prediction. Record a success, or return why it is none."""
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
        yield from self._repeats.check_success(goal, text, case.victim.queries_left)
        evidence.count(text, flipped=True)
        outcome.adversarial_prediction = prediction
        outcome.edits, outcome.edit_distance = edits, distance
        outcome.edit_kinds = edit_kinds(
            original, edits, self._attack.lookalikes, self._attack.keyboard_layout
        )
        outcome.makes_real_word = makes_real_word(original, text)
        return None

    def _why_untried(self, reason: str, evidence: Evidence) -> str:
        """Explain why the victim withstood no edited text, as the reason of a skipped target."""
        rules = [rule for rule, _ in evidence.refusals.most_common(1)]
        if self._budget.max_edits == 0:
            rules.append(EDIT_CAP)
        if reason.startswith(QUERY_BUDGET):
            return f"{reason} before any edit was tried"
        if reason not in (SEARCH_ENDED, _NOTHING_TO_EDIT):
            return reason
        if rules:
            return f"no edit was allowed by {rules[0]}"
        return reason if reason == _NOTHING_TO_EDIT else "the attack found no edit to try"

    def _overspent(self, cost: Cost) -> bool:
        """Say whether an attack without gradient access ran the victim beyond its queries."""
        if self._access is Access.GRADIENTS:
            return False
        most = 1 + self._victim.passes_per_query * cost.queries
        white_box_passes = cost.backward_passes or cost.partial_passes
        return bool(white_box_passes) or cost.forward_passes > most

    def _rng(self, target: Target) -> np.random.Generator:
        # The seed depends on the target's content, not its row, so reordering changes nothing.
        key = digest(self._seed, self._name, target.text, target.context, target.token_start)
        return np.random.default_rng(int(key, 16))


def _window_shifted(before: Encoding, after: Encoding, edits: Sequence[Edit]) -> bool:
    """Say whether the edits moved text into or out of the model's window."""
    if not (before.truncated or after.truncated):
        return False
    start, end = before.seen_span

    def moved(edits: Sequence[Edit]) -> int:
        return sum(len(edit.replacement) - (edit.end - edit.start) for edit in edits)

    start += moved([edit for edit in edits if edit.start < start])
    end += moved([edit for edit in edits if edit.end <= end])
    return after.seen_span != (start, end) or after.context_length != before.context_length
