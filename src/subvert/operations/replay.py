"""Ask a model afresh about the adversarial texts of an earlier attack."""

from collections.abc import Sequence

import pyarrow as pa

from subvert.errors import InputError, ModelError, first_line
from subvert.models.victims.victim import Victim
from subvert.operations.clean_answers import CleanAnswers
from subvert.records import Target
from subvert.storage import store


def checked_predictions(
    victim: Victim, targets: Sequence[Target], texts: Sequence[str] | None = None
) -> list[str | None]:
    """Get predictions, or end the run with the cause if a function fails or a network gives NaN."""
    try:
        return victim.predictions(targets, texts)
    except Exception as error:
        if not victim.is_own_failure(error):
            raise
        cause = f"{type(error).__name__}: {first_line(error)}"
        raise ModelError(f"{victim.name} failed on a text: {cause}") from error


def replay(victim: Victim, successes: pa.Table, targets: Sequence[Target]) -> pa.Table:
    """Make a row for each success, whose `value` is 1 if it fools this model too.

    It is null if the model gets the original wrong, since the edit then shows nothing.
    """
    before = checked_predictions(victim, targets)
    after = checked_predictions(victim, targets, successes["adversarial_text"].to_pylist())
    values = [
        float(victim.goal(target).is_broken(answer)) if first == target.label else None
        for target, first, answer in zip(targets, before, after, strict=True)
    ]
    table = successes.select(store.OUTCOME_KEY)
    table = table.append_column("prediction", pa.array(before, pa.string()))
    table = table.append_column("adversarial_prediction", pa.array(after, pa.string()))
    return table.append_column("value", pa.array(values, pa.float64()))


def check_answered(victim: Victim, clean: CleanAnswers) -> None:
    """End the run, with the victim's own error if it has one, unless it answered a clean text."""
    if not clean.predictions:
        checked_predictions(victim, clean.targets[:1])
        raise InputError(f"{victim.name} gave no answer to any clean text.")
