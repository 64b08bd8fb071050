"""Work on a saved audit: add metrics to it, or replay its adversarial texts on a model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from subvert.audit.files import AuditFiles
from subvert.audit.folder import AuditFolder
from subvert.audit.metadata import AuditMetadata
from subvert.audit.result import Audit
from subvert.errors import InputError
from subvert.identity.function_file import FunctionFile
from subvert.models.checkpoints.identity import Parts, parts_of
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.function_victim import FunctionVictim
from subvert.models.victims.victim import Victim
from subvert.operations.clean_answers import inputs_of
from subvert.operations.model_kinds import Function, GivenModel
from subvert.operations.opening import Model, open_victim, recognise
from subvert.operations.options import AttackOptions, ZeroShotOptions
from subvert.operations.replay import checked_predictions, replay
from subvert.records import NO_LABEL, Target
from subvert.reporting.rates import Rate
from subvert.storage import store
from subvert.tasks.catalogue import ROWS


@dataclass(frozen=True)
class Replay:
    saved_fingerprint: str
    fingerprint: str
    still_fooled: Rate  # of the saved successes whose original the model gets right
    already_wrong: int  # the other successes
    max_failing: float | None = None

    @property
    def failing(self) -> Rate:
        """Count the saved texts that still fool the model, or whose original it gets wrong."""
        fooled = self.still_fooled
        return Rate(fooled.count + self.already_wrong, fooled.total + self.already_wrong)

    @property
    def passes(self) -> bool:
        return self.max_failing is None or (self.failing.value or 0) <= self.max_failing

    def plain(self) -> dict[str, Any]:
        verdict = {"failing": self.failing, "changed": self.changed, "passes": self.passes}
        return store.stamp_of("replay", vars(self) | verdict)

    @property
    def changed(self) -> list[str] | None:
        """List the parts of the model that differ from the attacked one's. None if unknown."""
        then, now = parts_of(self.saved_fingerprint), parts_of(self.fingerprint)
        if then is None or now is None:
            return None
        return [part for part in Parts._fields if getattr(then, part) != getattr(now, part)]


def measure_audit(folder: Path, options: AttackOptions, note: Callable[[str], None]) -> Audit:
    options.check_overrides([])
    saved = AuditFolder(folder, note=note)
    saved.files.metadata()  # refuses another kind of folder, before a lock is put in it
    with saved.claimed():
        return saved.measure(options.required_metrics(), options)


def replay_audit(
    folder: Path,
    model: Model | None,
    device: str | None,
    max_failing: float | None = None,
    positive: str | None = None,
    threshold: float | None = None,
) -> Replay:
    """Replay an audit's successes with its defences and goal, by default on the same model."""
    if max_failing is not None and not 0 <= max_failing <= 1:
        raise InputError(f"--max-failing is a share from 0 to 1, not {max_failing:g}.")
    files = AuditFiles(folder)
    metadata = files.metadata()
    survey, saved = metadata.survey, metadata.victim
    stored = survey.changed_settings
    zero_shot = {key: stored[key] for key in ZeroShotOptions.model_fields if key in stored}
    if model is None and metadata.calls is not None and not zero_shot:
        # A folder may come from anyone, so no file that it names is run.
        raise InputError(f"A function was attacked in {folder}. Name it, or a model, with --model.")
    if model is None and FunctionFile.named(saved.name):
        raise InputError(f"{folder} names the file {saved.name}. To run it, give it as --model.")
    given = {
        "positive": saved.positive if positive is None else positive,
        "threshold": saved.threshold if threshold is None else threshold,
        "defence": survey.defences,
        "own_word": metadata.own_words,
    }
    options = AttackOptions.parse({**given, **zero_shot, "device": device})
    targets = list(_broken_targets(files.outcomes, metadata))
    if max_failing is not None and not targets:
        raise InputError(f"{folder} holds no adversarial text, so a replay can show nothing.")
    victim = _reopened(
        recognise(saved.name if model is None else model), options, metadata, targets
    )
    values: list[float | None] = []
    for successes in store.successes_in_parts(files.outcomes):
        theirs = targets[len(values) : len(values) + len(successes)]
        values += replay(victim, successes, theirs)["value"].to_pylist()
    fooled = Rate(values.count(1), len(values) - values.count(None))
    return Replay(saved.fingerprint, victim.fingerprint, fooled, values.count(None), max_failing)


def _broken_targets(outcomes: Path, metadata: AuditMetadata) -> Iterator[Target]:
    """Rebuild the target of each saved success."""
    survey = metadata.survey
    columns = ["row", "label", "context", "token_start", "token_end"]
    if survey.raw_text:
        columns += ["char_start", "char_end"]

    @cache  # so that the entities of a document share its text and its tokens
    def whole(text: str) -> Target:
        tokens = tuple(text.split(" "))
        return Target(0, text, None, tokens=tokens, aim=survey.aim, is_raw=survey.raw_text)

    for successes in store.successes_in_parts(outcomes):
        for row in successes.to_pylist():
            yield replace(
                whole(row["text"]),
                **{name: row[name] for name in columns},
                context_first=not survey.edit_premise,
                unrated=tuple(metadata.unrated.get(str(row["row"]), ())),
            )


def _reopened(
    model: GivenModel, options: AttackOptions, metadata: AuditMetadata, targets: Sequence[Target]
) -> Victim:
    """Open a model with the labels of the one that was attacked, or refuse it."""
    saved, task = metadata.victim, metadata.survey.task
    if isinstance(model, Function):
        named = [name for name in saved.labels if name != NO_LABEL and not name.isdecimal()]
        model = model.called_as(named if saved.given_labels is None else saved.given_labels)
    is_tagged = task is not None and ROWS[task].head.per_token
    victim = open_victim(model, options, Runtime.choose(options), rows_are_tagged=is_tagged)
    if isinstance(victim, FunctionVictim):
        victim.learn_labels(inputs_of(victim, targets), victim.head.classes(saved.labels))
        # A function that is down would otherwise seem to have other labels.
        checked_predictions(victim, targets[:1])
    victim.name_tags(saved.tag_names)
    if set(victim.labels) != set(saved.labels):
        raise InputError(f"{victim.name} has other labels than the model that was attacked.")
    return victim
