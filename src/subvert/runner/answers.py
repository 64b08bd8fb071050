"""A victim's answers, with no search."""

from collections.abc import Sequence

from subvert.batching import Search
from subvert.goals import goal_for
from subvert.models.classifier import Classifier
from subvert.models.victim import Victim
from subvert.records import Target


def predictions(
    victim: Victim,
    targets: Sequence[Target],
    texts: Sequence[str] | None = None,
    lenient: bool = False,
) -> list[str | None]:
    """For each target, on its own text or else on `texts`. If `lenient`, a failure is None."""

    given = [target.text for target in targets] if texts is None else texts
    is_tagger = isinstance(victim, Classifier) and victim.is_tagger
    groups: dict[object, list[int]] = {}  # one pass answers for all of a row's entities
    for index in sorted(range(len(targets)), key=lambda index: len(targets[index].text)):
        groups.setdefault(given[index] if is_tagger else index, []).append(index)

    def ask(group: list[int]) -> Search[dict[int, str | None]]:
        try:
            goals = [goal_for(targets[index], victim.labels) for index in group]
            if not (is_tagger and isinstance(victim, Classifier)):
                return {group[0]: (yield from victim.answer(goals[0], given[group[0]]))}
            text = victim.defended(given[group[0]])
            encoding = victim.window(goals[0], text)
            (best,) = yield from victim.predict([encoding.tokens])
            said = (goal.prediction(text, encoding.offsets, best) for goal in goals)
            return dict(zip(group, said, strict=True))
        except Exception:
            if not lenient:
                raise
            return dict.fromkeys(group)

    answers: dict[int, str | None] = {}
    for some in victim.runtime.scheduler().run(map(ask, groups.values())):
        answers |= some
    return [answers[index] for index in range(len(targets))]
