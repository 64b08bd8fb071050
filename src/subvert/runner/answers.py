"""A victim's answers, with no search."""

from collections.abc import Sequence

from subvert.batching import Search
from subvert.goals import goal_for
from subvert.models.victim import Victim
from subvert.records import Target


def predictions(
    victim: Victim,
    targets: Sequence[Target],
    texts: Sequence[str] | None = None,
    lenient: bool = False,
) -> list[str | None]:
    """For each target, on its own text or else on `texts`. If `lenient`, a failure is None."""

    def ask(index: int) -> Search[tuple[int, str | None]]:
        target = targets[index]
        text = target.text if texts is None else texts[index]
        try:
            return index, (yield from victim.answer(goal_for(target, victim.labels), text))
        except Exception:
            if not lenient:
                raise
            return index, None

    by_length = sorted(range(len(targets)), key=lambda index: len(targets[index].text))
    answers = dict(victim.runtime.scheduler().run(map(ask, by_length)))
    return [answers[index] for index in range(len(targets))]
