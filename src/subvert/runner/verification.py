"""Verify survivors: try every single edit of a target that a search could not break.

docs/audit.md defines *screened* and *exact*.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, replace
from math import inf
from typing import Any

from subvert.attacks.base import Attack, Case, Proposal
from subvert.attacks.catalogue import ATTACKS, VERIFIER
from subvert.attacks.characters.settings import NEEDED_PARTS, SLIPS, EditSettings
from subvert.models.victims.classifier import Classifier
from subvert.models.victims.victim import Victim
from subvert.records import (
    HAND_PICKED,
    IN_THE_SAMPLE,
    NOT_VERIFIED,
    Access,
    Cost,
    Edit,
    Outcome,
    Status,
    Target,
)
from subvert.runner.plan import AttackPlan
from subvert.runner.prepared_attack import PreparedAttack
from subvert.runner.referee import Referee
from subvert.scheduling.scheduler import Search
from subvert.settings.run import Budget, VerifyMode
from subvert.storage.cache import digest
from subvert.storage.metadata import VerificationRecord
from subvert.text import apply_edits

# Work is counted in arithmetic and not in seconds, so that a run repeats. Two CPU cores do
# about 1e11 operations a second.
_WORK_PER_SECOND = 1e11
_HANDLING_PER_TEXT = 1.2e7  # takes as long as writing, tokenising and judging one edited text
# On a CPU, an audit spends the usual work on verifying. It spends up to the most work, if that is
# needed to verify the fewest survivors that make a sample.
_USUAL_WORK, _MAX_WORK, _MIN_SURVIVORS = 2e12, 2e13, 6
_GPU_SPEED, _GPU_SHARE = 300, 10  # how many times faster a GPU is, and how much more it verifies
_SURVIVORS_WEIGHED = 32  # the mean work of this many survivors stands for that of all
# Screening computes about two tokens for each edit, and makes about 200 full passes.
_TOKENS_PER_EDIT, _PASSES_PER_SCREEN = 2, 200
_CHARACTERS_PER_TOKEN = 4
_READINGS_PER_CHARACTER = 2  # the distinct ones, of all the edits behind a vocabulary front end
TEXTS_FOR_A_SLOW_FUNCTION = 20_000


class Verification:
    """Verifies the survivors of some attacks on one victim, under those attacks' own rules."""

    def __init__(
        self,
        victim: Victim,
        plans: Sequence[AttackPlan],
        mode: VerifyMode,
        budget: Budget,
        slips_only: bool = False,
        announce: Callable[[str], None] = lambda message: None,
        keeps_needed: bool = False,
    ) -> None:
        """`budget` holds the user's own caps, which a target's search and its check share."""
        self._victim, self._mode, self._budget = victim, mode, budget
        self._calls_at_the_start: int | None = None
        self._sample_factor, self._sample_seconds = 1.0, inf
        editing = [plan for plan in plans if isinstance(plan.settings, EditSettings)]
        plan = next(
            (p for p in editing if p.attack == VERIFIER), editing[0] if editing else plans[-1]
        )
        self.attack = plan.attack  # the results go into this attack's outcomes
        rules = _rules_of(plan) if editing else dict(SLIPS if slips_only else {})
        if keeps_needed and not editing:
            rules |= NEEDED_PARTS
        settings = ATTACKS[VERIFIER].Settings.resolve(rules, plan.task, VERIFIER)
        if plan.attack != VERIFIER:
            settings = settings.changed(screen=self._screens())
        self._plan = plan.changed(attack=VERIFIER, settings=settings, budget=budget)
        self._settings: Any = settings
        self._check = PreparedAttack(self._plan, victim, announce=announce)

    def describe(self) -> VerificationRecord:
        """Give what is stored beside the outcomes."""
        rules = "; ".join([self._settings.in_words(), *self._limits()])
        return VerificationRecord(rules=rules, seconds=self._check.seconds)

    def _limits(self) -> Iterator[str]:
        """Name what narrows the edits, beside the attack's own settings."""
        if self._settings.swaps and self._budget.max_edits == 1:
            yield "a swap of two letters is two edits, and is not tried"
        if share := self._budget.max_words_changed:
            yield f"at most {share:.0%} of the words may change"
        if self._victim.head.keeps_spaces:
            yield "in rows of tokens, spaces change only under --leak"
        if self._plan.meaning is not None:
            yield "only edits that pass the meaning check count"

    def shuffled(self, targets: Iterable[Target]) -> list[Target]:
        """Shuffle the targets by the seed and their content, and so alike for every model."""
        keys, repeats = {}, Counter[object]()
        for target in targets:
            content = target.text, target.context, target.token_start
            repeats[content] += 1
            keys[target] = digest(self._plan.seed, *content, repeats[content])
        return sorted(keys, key=keys.__getitem__)

    def survivors(self, outcomes: Sequence[Outcome], targets: Iterable[Target]) -> list[Outcome]:
        """List this attack's outcome for each of the targets that all the searches left.

        One that verification has broken since is among them, so that a resumed run draws the
        same sample.
        """
        ours = {o.target: o for o in outcomes if o.attack == self.attack}
        ended = {o.target for o in outcomes if o.status is not Status.FAILED}
        return [ours[t] for t in targets if t not in ended or IN_THE_SAMPLE in ours[t].diagnostics]

    def resize_sample(self, factor: float, seconds: float = inf) -> None:
        """Verify `factor` times the usual sample, but only what two cores do in `seconds`."""
        self._sample_factor, self._sample_seconds = factor, seconds

    def sample_size(self, survivors: Sequence[Outcome]) -> int:
        """Choose how many survivors an audit verifies.

        The size is fixed before any is verified. Stopping when the work runs out would favour
        the texts that break, since they end early.
        """
        if self._mode != "auto" or not survivors:
            return len(survivors)
        weighed = [outcome.target for outcome in survivors[:_SURVIVORS_WEIGHED]]
        work = sum(map(self._work, weighed)) / len(weighed)
        in_time = self._sample_seconds * _WORK_PER_SECOND / work
        if self._is_on_a_gpu:
            work /= _GPU_SHARE
        usual = max(_USUAL_WORK / work, min(_MIN_SURVIVORS, _MAX_WORK / work))
        return int(min(self._sample_factor * usual, in_time))

    def texts_needed(self, targets: Iterable[Target]) -> int:
        """Count the edited texts that the exact check of these targets would send, at most."""
        return sum(map(self._check.attack.count_edits, targets))

    def calls_needed(self, target: Target) -> int:
        """Count a target's edited texts, and the few more calls that confirm the answers."""
        return self.texts_needed([target]) + 3

    def affordable(self, survivors: Sequence[Outcome], reserve: int = 0) -> list[Outcome]:
        """Keep the first survivors that are not verified yet, as far as a function's calls go.

        `reserve` is the number of calls to leave for other work.
        """
        if self._plan.attack == self.attack:  # its search has done all that it could
            return []
        waiting, left = [], self._calls_left() - reserve
        for outcome in survivors:
            if IN_THE_SAMPLE not in outcome.diagnostics:
                if left < inf and (left := left - self._calls_for(outcome)) < 0:
                    break
                waiting.append(outcome)
        return waiting

    def run(self, survivors: Sequence[Outcome], at_random: bool = True) -> Iterator[Outcome]:
        """Verify the survivors, and give each one's new outcome as it ends."""
        if not at_random:  # then they are not a sample from which to estimate the others
            survivors = [
                replace(o, diagnostics={**o.diagnostics, HAND_PICKED: 1}) for o in survivors
            ]
        able = {o.target: o for o in survivors if self._can_finish(o)}
        for outcome in survivors:
            if outcome.target not in able:
                yield _in_the_sample(outcome, 0)
        predictions = {target: o.prediction or "" for target, o in able.items()}
        spent = {target: o.cost.queries for target, o in able.items()}
        for checked in self._check.run(able, predictions, spent):
            earlier = able[checked.target]
            queries = checked.cost.queries - earlier.cost.queries
            yield _in_the_sample(_merged(earlier, checked), queries)

    def try_edits(
        self, edits: Mapping[Target, Sequence[Edit]], outcomes: Iterable[Outcome]
    ) -> list[Outcome]:
        """Ask the victim about one edited text for each target, such as another model's flip."""
        plan, victim = self._plan, self._victim
        attack, meaning = _GivenEdits(edits), self._check.meaning
        referee = Referee(victim, VERIFIER, attack, Access.LABELS, plan.budget, plan.seed, meaning)
        asked = [o for o in outcomes if o.target in edits and o.status is Status.FAILED]
        searches = (referee.judge(o.target, o.prediction, o.cost.queries) for o in asked)
        checked = victim.runtime.scheduler().in_order(searches)
        return list(map(_merged, asked, checked))

    @property
    def _is_on_a_gpu(self) -> bool:
        return isinstance(self._victim, Classifier) and self._victim.runtime.device.type != "cpu"

    def _screens(self) -> bool:
        """Screen only where the arithmetic of a full pass costs more than handling its text."""
        if not (isinstance(self._victim, Classifier) and self._victim.can_screen):
            return False
        if self._mode == "auto":
            return 30 * self._work_per_token() > 4 * _HANDLING_PER_TEXT
        return self._mode == "screen"

    def _work_per_token(self) -> float:
        if not isinstance(self._victim, Classifier):
            return 0
        network = self._victim.network
        weights = sum(weight.numel() for weight in network.parameters())
        work = 2 * (weights - network.get_input_embeddings().weight.numel())
        return work / _GPU_SPEED if self._is_on_a_gpu else work

    def _work(self, target: Target) -> float:
        edits = max(1, self.texts_needed([target]))
        tokens = (len(target.text) + len(target.context or "")) / _CHARACTERS_PER_TOKEN
        computed = edits * tokens
        if self._victim.reads_known_words:
            computed = min(computed, _READINGS_PER_CHARACTER * len(target.text) * tokens)
        if self._settings.screen:
            computed = min(computed, _TOKENS_PER_EDIT * edits + _PASSES_PER_SCREEN * tokens)
        return edits * _HANDLING_PER_TEXT + computed * self._work_per_token()

    def _calls_left(self) -> float:
        """A slow function may cost money, so it is sent many texts only if its owner asks."""
        victim = self._victim
        if victim.max_calls is not None:
            return victim.max_calls - victim.tally.forward
        if victim.is_cheap or self._mode != "auto":
            return inf
        if self._calls_at_the_start is None:
            self._calls_at_the_start = victim.tally.forward
        return TEXTS_FOR_A_SLOW_FUNCTION - (victim.tally.forward - self._calls_at_the_start)

    def _calls_for(self, outcome: Outcome) -> int:
        return self.calls_needed(outcome.target) if self._can_finish(outcome) else 0

    def _can_finish(self, outcome: Outcome) -> bool:
        """A check that the text's length or the cap on queries would cut short is not begun."""
        if self._length_to_edit(outcome.target) > self._settings.max_characters:
            return False
        if self._budget.max_queries is None:
            return True
        needed = self.texts_needed([outcome.target])
        if self._settings.screen:
            needed = min(needed, _PASSES_PER_SCREEN)
        return needed < self._budget.max_queries - outcome.cost.queries

    def _length_to_edit(self, target: Target) -> int:
        victim = self._victim
        encoding = victim.window(victim.goal(target), target.text)
        if encoding is None or not encoding.truncated or victim.defence:
            return len(target.text)
        return encoding.seen_span.end - encoding.seen_span.start


class _GivenEdits(Attack[Any]):
    def __init__(self, edits: Mapping[Target, Sequence[Edit]]) -> None:
        self._edits = edits

    def search(self, case: Case[Any]) -> Search[Proposal]:
        yield from case.victim.fooling([apply_edits(case.text, self._edits[case.target])])
        return None  # the referee takes up any flip that the victim has shown


def _rules_of(plan: AttackPlan) -> dict[str, Any]:
    """Keep the limits that the user put on an attack's edits. Its default alphabet widens."""
    shared = ATTACKS[VERIFIER].Settings.model_fields
    return {
        name: value
        for name, value in plan.settings.model_dump(exclude_defaults=True).items()
        if name in shared
    }


def _merged(earlier: Outcome, check: Outcome) -> Outcome:
    """Give a survivor's outcome after a further check, whose queries went on from its own."""
    cost = Cost(*map(sum, zip(astuple(earlier.cost), astuple(check.cost), strict=True)))
    cost.queries = check.cost.queries
    cost.forward_passes -= 1  # both have counted the clean text
    shared: dict[str, Any] = {
        "cost": cost,
        "edited_texts": (earlier.edited_texts or 0) + (check.edited_texts or 0),
    }
    if check.status is Status.SUCCESS:
        return replace(check, attack=earlier.attack, diagnostics=earlier.diagnostics, **shared)
    if check.status is Status.ERROR:  # it has withstood its search, and is simply not verified
        return replace(earlier, reason=f"{NOT_VERIFIED}{check.reason}", **shared)
    return replace(earlier, verified=check.verified or earlier.verified, **shared)


def _in_the_sample(outcome: Outcome, queries: int) -> Outcome:
    return replace(outcome, diagnostics={**outcome.diagnostics, IN_THE_SAMPLE: queries})
