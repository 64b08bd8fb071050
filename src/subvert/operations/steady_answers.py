"""A victim's answers to changed texts, checked so that chance or an outage is not taken for noise.

A network always answers alike. A function may sample, or call a service that starts to fail.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from subvert.errors import ModelError, listing
from subvert.models.victims.victim import Victim
from subvert.records import Target

Question = tuple[Target, str]  # a target, and the text to ask about
_PROBES = 8  # clean texts that show whether a function still works
_RETRIES = 3  # for a text that got no label
_LEAD, _MAX_VOTES = 4, 25  # with one wrong answer in five, 0.4% of votes go the wrong way


class SteadyAnswers:
    def __init__(self, victim: Victim, clean: Mapping[Target, str]) -> None:
        self.victim = victim
        self.clean = dict(clean)  # by a vote, once the victim's answers are seen to vary
        self._has_voted = False

    def about(self, questions: Sequence[Question]) -> dict[Question, str | None]:
        answers = self._ask(questions)
        if not self.victim.may_vary:
            return answers
        if self.victim.answers_repeat:
            self._ask_changed_ones_again(answers)
        if self.victim.answers_repeat:
            unanswered = [q for q, answer in answers.items() if not self._is_label(q, answer)]
            answers |= self._vote(unanswered, lead=1, most=_RETRIES)
        else:
            self._vote_on_clean_texts()
            answers |= self._vote(list(answers), _LEAD, _MAX_VOTES)
        if not all(self._is_label(*pair) for pair in answers.items()):
            self._check_it_still_works()
        return answers

    def _ask(self, questions: Iterable[Question]) -> dict[Question, str | None]:
        asked = list(dict.fromkeys(questions))
        # A name in capitals is the same secret, though each of its letters was written anew.
        judged = [replace(t, aim=replace(t.aim, written_too=True)) for t, _ in asked]
        answers = self.victim.predictions(judged, [text for _, text in asked], lenient=True)
        return dict(zip(asked, answers, strict=True))

    def _ask_changed_ones_again(self, answers: dict[Question, str | None]) -> None:
        """Confirm each answer that the noise seems to have changed, and its clean answer too."""
        first = {
            question: answer
            for question, answer in answers.items()
            if self._is_label(question, answer) and answer != self.clean.get(question[0], answer)
        }
        first |= {(target, target.text): self.clean[target] for target, _ in first}
        if not self._can_afford(len(first)):
            return
        for question, answer in self._ask(first).items():
            both = (answer, first[question])
            if answer != first[question] and all(self._is_label(question, each) for each in both):
                self.victim.answers_repeat = False

    def _vote_on_clean_texts(self) -> None:
        if not self._has_voted:
            winners = self._vote([(t, t.text) for t in self.clean], _LEAD, _MAX_VOTES)
            self.clean |= {target: answer for (target, _), answer in winners.items()}
            self._has_voted = True

    def _vote(self, questions: Sequence[Question], lead: int, most: int) -> dict[Question, str]:
        """Ask about each text until one label is `lead` answers ahead, up to `most` times."""
        votes = {question: Counter[str]() for question in questions}
        for _ in range(most):
            undecided = [question for question, counts in votes.items() if _lead(counts) < lead]
            if not undecided or not self._can_afford(len(undecided)):
                break
            for question, answer in self._ask(undecided).items():
                if answer is not None and self._is_label(question, answer):
                    votes[question][answer] += 1
        return {question: tally.most_common(1)[0][0] for question, tally in votes.items() if tally}

    def _check_it_still_works(self) -> None:
        """Tell texts that the function cannot handle from a function that handles none any more."""
        answered = [(t, t.text) for t, answer in self.clean.items() if answer == t.label][:_PROBES]
        if not answered or not self._can_afford(len(answered)):
            return
        again = self._ask(answered)
        if failures := [answer for q, answer in again.items() if not self._is_label(q, answer)]:
            answers = listing(sorted({answer or "an error" for answer in failures}), 3)
            raise ModelError(
                f"{self.victim.name} stopped answering: clean texts that it had got right now get "
                f"{answers}. Run again when it works, perhaps with a lower --limit."
            )

    def _is_label(self, question: Question, answer: str | None) -> bool:
        known = self.victim.true_labels
        return answer is not None and (not known or answer in known or answer == question[0].label)

    def _can_afford(self, calls: int) -> bool:
        cap = self.victim.max_calls
        return cap is None or self.victim.tally.forward + calls <= cap


def _lead(votes: Counter[str]) -> int:
    first, second, *_ = [*sorted(votes.values(), reverse=True), 0, 0]
    return first - second
