"""What every run stores beside its outcomes, in the metadata of outcomes.parquet."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from subvert.errors import InputError
from subvert.settings.run import Budget
from subvert.storage import store


class StoredRecord(BaseModel):
    """A record that is written back with the keys that it was given, declared here or not."""

    model_config = ConfigDict(extra="allow", frozen=True, use_enum_values=True)

    def plain(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)


class ModelRecord(StoredRecord):
    """A victim or a proxy."""

    name: str
    fingerprint: str
    labels: list[str]
    level: str | None = None  # what the model gives an attack, in words
    revision: str | None = None  # a network's commit on the hub
    tag_names: dict[str, str] = {}
    threshold: float | None = None
    positive: str | None = None
    front_end: str | None = None  # the one that was saved with the model, in words
    given_labels: list[str] | None = None  # the names that the user gave a function's outputs


class AttackRecord(StoredRecord):
    """One attack's run. The attack's own notes are further keys."""

    seconds: float
    one_off_seconds: dict[str, float] = {}  # for work that all targets share, by its name
    one_off_passes: dict[str, float] = {}
    budget: Budget = Budget()
    access: str | None = None
    proxy: ModelRecord | None = None
    settings: dict[str, Any] = {}
    changed_settings: dict[str, Any] | None = None  # None if the defaults of its day are unknown
    answers_repeat: bool = True
    caveats: list[str] = []


class VerificationRecord(StoredRecord):
    rules: str  # the edits that were tried, in words
    seconds: float


class HardwareRecord(StoredRecord):
    device: str = "unknown"
    processor: str = "unknown"
    threads: int | None = None
    precision: str = "unknown"


class RunMetadata(StoredRecord):
    victim: ModelRecord
    attacks: dict[str, AttackRecord]
    versions: dict[str, str] = {}
    hardware: HardwareRecord = HardwareRecord()
    verification: VerificationRecord | None = None  # None unless the cap was one edit
    commit: str | None = None  # of the code, in a published record

    @classmethod
    def read(cls, outcomes: Path) -> Self:
        try:
            return cls.model_validate(store.read_metadata(outcomes, "outcomes"))
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise InputError(
                f"{outcomes} is not an audit that subvert can read: {key} is missing or "
                "wrong in its metadata. Run the audit again."
            ) from error
