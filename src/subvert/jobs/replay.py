"""Ask a model afresh about the texts of a saved audit."""

from dataclasses import dataclass
from pathlib import Path

from subvert.errors import InputError
from subvert.goals import goal_for
from subvert.jobs.models import open_victim
from subvert.metrics.measure import read_successes
from subvert.models.identity import Parts, parts_of
from subvert.models.runtime import Runtime
from subvert.records import Aim, Target
from subvert.runner.answers import predictions
from subvert.settings.audit import AuditSettings
from subvert.tables.audit.files import AuditFiles
from subvert.tables.rates import Rate


@dataclass(frozen=True)
class Replay:
    saved_fingerprint: str
    fingerprint: str
    still_fooled: Rate  # of the saved successes

    @property
    def changed(self) -> list[str] | None:
        """The parts of the model that differ from the attacked one's. None if that is unknown."""
        then, now = parts_of(self.saved_fingerprint), parts_of(self.fingerprint)
        if then is None or now is None:
            return None
        return [part for part in Parts._fields if getattr(then, part) != getattr(now, part)]


def replay(folder: Path, model: str | None, device: str | None) -> Replay:
    """By default, of the model that was attacked. The audit's defences and goal apply."""
    files = AuditFiles(folder)
    about = files.about()
    facts, saved = about.get("survey", {}), about["victim"]
    if model is None and "calls" in about:
        raise InputError(f"{folder} is the audit of a function. Name a model with --model.")
    values = {"threshold": saved.get("threshold"), "defence": facts.get("defences", [])}
    settings = AuditSettings.parse({**values, "device": device})
    victim = open_victim(model or saved["name"], settings, Runtime.choose(settings))
    victim.name_tags(saved.get("tag_names", {}))
    if set(victim.labels) != set(saved["labels"]):
        raise InputError(f"{victim.name} has other labels than the model that was attacked.")
    rows, aim = read_successes(files.outcomes).to_pylist(), Aim(**facts.get("aim", {}))
    targets = [
        Target(
            *(row[column] for column in ("row", "text", "label", "context")),
            context_first=not facts.get("edit_premise"),  # type: ignore[misc]
            tokens=tuple(row["text"].split(" ")) if victim.is_tagger else (),
            token_start=row["token_start"],
            token_end=row["token_end"],
            aim=aim,
        )
        for row in rows
    ]
    answers = predictions(victim, targets, [row["adversarial_text"] for row in rows])
    fooled = sum(
        goal_for(target, victim.labels).is_broken(answer)
        for target, answer in zip(targets, answers, strict=True)
    )
    return Replay(saved["fingerprint"], victim.fingerprint, Rate(fooled, len(rows)))
