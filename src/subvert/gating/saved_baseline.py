"""A baseline that was attacked earlier. Its audit stands in for it only if all else is the same."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from subvert.attacks.catalogue import ATTACKS
from subvert.audit.files import AuditFiles
from subvert.audit.folder import read_audit
from subvert.audit.job import AuditJob
from subvert.audit.result import Audit
from subvert.errors import InputError
from subvert.gating.clean_pairing import with_names_of
from subvert.gating.disguised_answers import DisguisedAnswers
from subvert.gating.gate_folder import check_passed
from subvert.gating.judging import Tested
from subvert.gating.pairing import differing_settings, target_keys
from subvert.identity.request import differences
from subvert.models.victims.classifier import Classifier
from subvert.storage import store
from subvert.tasks.labels import is_anonymous

_REMEDY = "Give --baseline its model, so that it is attacked again."
_KEYS = ("row", "token_start", "text", "context", "label")


@dataclass
class SavedBaseline:
    files: AuditFiles
    audit: Audit

    @classmethod
    def named(cls, baseline: str) -> "SavedBaseline | None":
        """Open the audit that `baseline` names, if any. A gate stands for its candidate."""
        given = Path(baseline).expanduser()
        if (given / "config.json").exists():
            return None
        is_a_gate = (given / "gate.json").exists()
        folders = [given / "candidate"] if is_a_gate else [given, given / "candidate"]
        for files in map(AuditFiles, folders):
            if files.outcomes.is_file():
                check_passed(given)
                return cls(files, read_audit(files))
        return None

    def standing_in(self, candidate: AuditJob, with_noise: bool) -> Tested:
        """Return the saved results, or refuse if attacking the model now might give others."""
        if doubt := self._difference_in_attack(candidate):
            raise self._cannot_verify(doubt)
        if not self._has_targets_of(candidate):
            raise self._cannot_verify("it is of other rows, or names their labels otherwise")
        if with_noise and self.audit.noise is None:
            raise self._cannot_verify("it was not measured under noise")
        marks, path = None, self.files.clean_marks
        if path.exists():
            saved = store.read_table(path, "marks").to_pandas()
            marks = with_names_of(candidate.clean_marks(), saved)
        if marks is None:
            raise self._cannot_verify("it lacks clean answers to some rows that the gate checks")
        audit = self.audit if with_noise else replace(self.audit, noise=None)
        return Tested(audit, marks, is_saved=True)

    def disguised_answers(self) -> DisguisedAnswers:
        """Collect its answers to a gate's --kind, and to the disguises of a filter's audit."""
        path = self.files.disguise_trial
        found = DisguisedAnswers.read(path) if path.exists() else DisguisedAnswers()
        if (audited := self.files.side_results().disguises) is not None:
            answers, known = audited["noisy_prediction"], self.audit.figures.data.known_labels
            rows = audited[answers.isin(known) if known else answers.notna()]
            keys = zip(rows["row"], rows["noisy_text"], strict=True)
            found.kept.update(zip(keys, rows["noisy_prediction"] == rows["label"], strict=True))
        return found

    def is_of(self, candidate: AuditJob) -> bool:
        """Say whether it is an audit of the very same network, weights and all."""
        theirs, ignored = self.files.metadata().request, {"verify": None}
        return not candidate.victim.may_vary and theirs | ignored == candidate.request | ignored

    def _cannot_verify(self, reason: str) -> InputError:
        return InputError(f"Cannot use the baseline in {self.files.folder}: {reason}.\n{_REMEDY}")

    def _difference_in_attack(self, candidate: AuditJob) -> str | None:
        metadata = self.files.metadata()
        ours, theirs = candidate.request, metadata.request
        if any(ours[key] != theirs.get(key) for key in ("code", "libraries")):
            return "it was made with another version of subvert or of its libraries"
        # Each outcome says whether it is verified, so the two may differ in how many are.
        differing = [key for key in differing_settings(theirs, ours) if key != "verify"]
        runs_a_network = ours["proxy"] or isinstance(candidate.victim, Classifier)
        if runs_a_network and ours["precision"] != theirs["precision"]:
            differing.append("precision")
        if differing:
            return f"it differs in {differences(differing, theirs, ours)}"
        for name, saved in metadata.attacks.items():
            wanted = ATTACKS[name].access(has_proxy=saved.proxy is not None)
            access = min(wanted, candidate.victim.access).name.lower()
            if saved.access != access:
                return f"{name} had its {saved.access}, and would have the candidate's {access}"
        return None

    def _has_targets_of(self, candidate: AuditJob) -> bool:
        rows = [{key: getattr(t, key) for key in _KEYS} for t in candidate.clean.targets]
        both = [pd.DataFrame(rows), self.audit.overall.outcomes]
        labels = self.audit.figures.model.labels
        if is_anonymous(labels) != is_anonymous(candidate.victim.labels):
            both = [each.assign(label=None) for each in both]  # only one names its classes
        return target_keys(both[0]) == target_keys(both[1])
