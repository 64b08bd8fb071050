"""Work on a saved audit: more metrics, or a model's fresh answers to its texts."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from subvert.audit.files import AuditFiles
from subvert.audit.folder import AuditFolder
from subvert.audit.result import Audit
from subvert.errors import InputError
from subvert.models.identity import Parts, parts_of
from subvert.models.runtime import Runtime
from subvert.operations.opening import Model, is_function, open_victim
from subvert.operations.options import AttackOptions
from subvert.operations.replay import replay
from subvert.records import GoalSpec, Target
from subvert.reporting.rates import Rate
from subvert.storage import disk, store


@dataclass(frozen=True)
class Replay:
    saved_fingerprint: str
    fingerprint: str
    still_fooled: Rate  # of the saved successes whose original the model gets right
    already_wrong: int  # the other successes

    @property
    def changed(self) -> list[str] | None:
        """The parts of the model that differ from the attacked one's. None if that is unknown."""
        then, now = parts_of(self.saved_fingerprint), parts_of(self.fingerprint)
        if then is None or now is None:
            return None
        return [part for part in Parts._fields if getattr(then, part) != getattr(now, part)]


def measure_audit(folder: Path, options: AttackOptions, note: Callable[[str], None]) -> Audit:
    options.check_overrides([])
    saved = AuditFolder(folder, note)
    about = saved.files.about()  # refuses another kind of folder, before a lock is put in it
    with disk.sole_writer(folder):
        audit = saved.measure(options.required_metrics(), options)
    if "request" in about and "code" not in about["request"]:
        note(
            "An earlier subvert made these outcomes, and it could miss a change to the model. "
            "So it cannot be told whether they are those of the model as it is now. To be sure, "
            "run `subvert attack` again with --overwrite."
        )
    return audit


def replay_audit(folder: Path, model: Model | None, device: str | None) -> Replay:
    """By default, on the model that was attacked. The audit's defences and goal apply."""
    files = AuditFiles(folder)
    about = files.about()
    facts, saved = about.get("survey", {}), about["victim"]
    if is_function(model) if model else "calls" in about:
        raise InputError(f"A function cannot replay {folder}. Name a model with --model.")
    given = {"threshold": saved.get("threshold"), "defence": facts.get("defences", [])}
    options = AttackOptions.parse({**given, "device": device})
    victim = open_victim(model or saved["name"], options, Runtime.choose(options))
    victim.name_tags(saved.get("tag_names", {}))
    if set(victim.labels) != set(saved["labels"]):
        raise InputError(f"{victim.name} has other labels than the model that was attacked.")
    successes = store.read_successes(files.outcomes)
    shared: dict[str, Any] = {
        "context_first": not facts.get("edit_premise"),
        "aim": GoalSpec(**facts.get("aim", {})),
    }
    columns = ["row", "text", "label", "context", "token_start", "token_end"]
    if facts.get("raw_text"):
        columns, shared["is_raw"] = [*columns, "char_start", "char_end"], True
    rows = successes.select(columns).to_pylist()
    targets = [Target(**row, **shared, tokens=tuple(row["text"].split(" "))) for row in rows]
    values = replay(victim, successes, targets)["value"].to_pylist()
    fooled = Rate(values.count(1), len(values) - values.count(None))
    return Replay(saved["fingerprint"], victim.fingerprint, fooled, values.count(None))
