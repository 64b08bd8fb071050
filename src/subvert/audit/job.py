"""Attack one model on one set of rows, and write the audit's folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from subvert.attacks.catalogue import DEFAULT_ATTACK
from subvert.audit.clean_marks import clean_marks, goal_is_narrowed, write_marks
from subvert.audit.describing import opening_lines
from subvert.audit.folder import AuditFolder
from subvert.audit.metadata import AuditMetadata, Survey
from subvert.audit.request import audit_request
from subvert.audit.result import Audit
from subvert.data.corpus import Corpus
from subvert.errors import InputError, ModelError, first_line
from subvert.noisy_text.settings import IN_A_FILTERS_AUDIT, IN_AN_AUDIT, NoiseSettings
from subvert.operations.attack import AttackOperation
from subvert.operations.filter_scores import flag_scores
from subvert.operations.measure import check_metric
from subvert.operations.model_kinds import Function, GivenModel
from subvert.operations.noise import check_size, noise_table, write_noise
from subvert.operations.options import AttackOptions, OutputOptions
from subvert.operations.source import Source
from subvert.operations.terminal import Terminal
from subvert.records import Status, Target
from subvert.reporting import rates
from subvert.runner.prepared_attack import PreparedAttack
from subvert.settings.base import Settings
from subvert.settings.run import Budget
from subvert.storage import store
from subvert.tasks.catalogue import ROWS
from subvert.tasks.tagging.entity_counts import leak_counts
from subvert.tasks.tagging.rows import ENTITY_COUNTS, LEAK_COUNTS

# These have lines of their own in a report, or change no outcome.
_NOT_LISTED = {"attack", "settings", "defence", *OutputOptions.model_fields, *Budget.model_fields}
_UNLIMITED_TARGETS = 12


class AuditJob:
    """One audit. The constructor checks all the input, so that a mistake shows before `run`."""

    def __init__(
        self,
        model: GivenModel,
        data: Source | Corpus,
        options: AttackOptions,
        out: Path,
        proxy: GivenModel | None = None,
        terminal: Terminal | None = None,
        labels_known: Sequence[str] | bool = (),
        with_slips: bool = True,
    ) -> None:
        self._options, self._terminal = options, terminal or Terminal()
        self.operation = operation = AttackOperation(
            model, data, options, proxy, labels_known, may_be_filter=True, with_slips=with_slips
        )
        self.victim, self.clean = operation.victim, operation.clean
        self.attacks = [plan.attack for plan in operation.plans]
        # A filter's disguises are a main result, and take far fewer calls than its attack.
        self._can_ask_more = operation.is_filter and self.victim.max_calls is None
        by_default = not self.victim.is_metered or self._can_ask_more
        self._measures_noise = by_default if options.noise is None else options.noise
        if self._measures_noise:
            check_size(self.clean.targets, IN_AN_AUDIT)
        self._metrics = self._working_metrics()
        request = audit_request(operation)
        self.request, self._given_options = request.plain(), _given_options(model, options)
        inputs = [operation.corpus.source, *options.words_from]
        self._folder = AuditFolder(out, request, inputs, options.overwrite, self._terminal.note)
        self._folder.check()
        self._is_reused = False
        self._marks: pd.DataFrame | None = None

    def clean_marks(self, add_rare_classes: bool = True) -> pd.DataFrame:
        """Mark the clean answers, also of rows that the goal leaves out. `run` then stores them."""
        if self._marks is None:
            clean = self.clean
            known = {target: clean.predictions.get(target) for target in clean.targets}
            rows, options = clean.all_rows, self._options
            self._marks = clean_marks(self.victim, rows, options, known, add_rare_classes)
        return self._marks

    def run(self) -> Audit:
        with self.searched():
            self.verify()
            return self.finish()

    @contextmanager
    def searched(self) -> Iterator[None]:
        """Hold the folder, and run the attacks. The caller may then `verify`, and must `finish`."""
        note, folder, afresh = self._terminal.note, self._folder, self._options.overwrite
        for heading, text in opening_lines(self.victim.describe(), self._survey()):
            note(f"{heading}: {text}")
        for caveat in self.clean.caveats:
            note(caveat)
        if self.clean.mapping is not None:
            note(f"Clean accuracy: {self.clean.clean_accuracy}")
        with folder.claimed():
            self._is_reused = not afresh and folder.is_finished()
            if self._is_reused:
                note("This run is finished already. To attack again, add --overwrite.")
            else:
                if afresh:
                    folder.journal.start_afresh(self.request)
                self.operation.run(folder.journal, self.request, self._terminal)
            yield

    def verify(self, targets: Sequence[Target] | None = None) -> None:
        """Verify the survivors among the targets, or else the sample that an audit takes."""
        if not self._is_reused:
            self.operation.verify(self._terminal, targets)

    def finish(self) -> Audit:
        """Write the outcomes as they now stand, and all that follows from them."""
        if not self._is_reused:
            self._write_outcomes()
        self._write_side_results()
        self._write_marks()
        if self.victim.is_metered and not self._is_reused:
            self._store_calls()
        audit = self._folder.measure(self._metrics, self._options)
        if not rates.count_status(audit.compact_outcomes, Status.ERROR):
            self._folder.journal.path.unlink(missing_ok=True)
        return audit

    def _write_outcomes(self) -> None:
        folder = self._folder
        outcomes = self.operation.outcomes
        folder.write_outcomes(outcomes, self._metadata())
        has_errors = any(outcome.status is Status.ERROR for outcome in outcomes)
        if ROWS[self.clean.sample.task].counts and not has_errors:
            self._write_counts()

    def _store_calls(self) -> None:
        """Store a function's calls again, if counts or side results took more of them."""
        path, metadata = self._folder.files.outcomes, self._folder.files.metadata()
        if metadata.calls != (calls := self.victim.tally.forward):
            outcomes = self.operation.outcomes
            store.write_outcomes(path, outcomes, metadata.changed(calls=calls).plain())

    def _metadata(self) -> AuditMetadata:
        """Add what only an audit stores to the metadata that the attack operation gives."""
        victim, examples = self.victim, self.clean.sample.examples
        return AuditMetadata(
            **self.operation.metadata().plain(),
            survey=self._survey(),
            request=self.request,
            options=self._given_options,
            calls=victim.tally.forward if victim.is_metered else None,
            unrated={str(e.row): list(e.unrated) for e in examples if e.unrated},
            own_words=list(victim.own_words),
        )

    def _write_side_results(self) -> None:
        """Write each side result that an earlier try has not, since calls may cost money."""
        files, options, victim = self._folder.files, self._options, self.victim
        if self._measures_noise:
            self._write_noise(files.noise, IN_AN_AUDIT)
            if self.operation.is_filter:
                self._write_noise(files.disguises, IN_A_FILTERS_AUDIT)
        if self._can_ask_more and not files.scores.exists():
            self._write_scores()
        is_wanted = options.preset and options.noise is not False and not victim.is_metered
        if is_wanted and not self.operation.is_filter and not files.unlimited.exists():
            self._write_unlimited()

    def _write_unlimited(self) -> None:
        """Attack a few of the targets that no slip broke again, with any edits allowed."""
        files, clean = self._folder.files, self.clean
        survivors = rates.first_right(files.overall().outcomes).query("status != 'success'")
        places = set(zip(survivors["row"], survivors["token_start"].fillna(0), strict=True))
        left = [t for t in clean.targets if (t.row, t.token_start or 0) in places]
        plan = AttackOptions(seed=self._options.seed).plan(DEFAULT_ATTACK, clean.sample.task, False)
        attack = PreparedAttack(plan, self.victim, announce=self._terminal.note)
        outcomes = attack.run(left[:_UNLIMITED_TARGETS], clean.predictions)
        store.write_outcomes(files.unlimited, outcomes)

    def _write_noise(self, path: Path, settings: NoiseSettings) -> None:
        if path.exists():
            return
        try:
            seed = self._options.seed
            table = noise_table(self.victim, self.clean, settings, seed, self._terminal)
        except ModelError as error:  # the attack's outcomes are still worth a report
            self._terminal.note(f"Noise is left out. {error}")
        else:
            write_noise(path, table, self.victim, {"settings": settings.plain()})

    def _write_scores(self) -> None:
        targets = [target for target in self.clean.predictions if target.label]
        if scores := flag_scores(self.victim, targets):
            columns = {"row": [t.row for t in targets], "label": [t.label for t in targets]}
            table = pa.table({**columns, "score": scores})
            store.write_table(self._folder.files.scores, table, "metric")

    def _write_marks(self) -> None:
        """Store the marks, so that a gate can use this audit as its baseline.

        Unless a gate asked for them, they must be nearly free: a function gets no further call.
        """
        path, clean = self._folder.files.clean_marks, self.clean
        answered_all = len(clean.predictions) >= sum(bool(t.label) for t in clean.targets)
        is_cheap = not goal_is_narrowed(self._options) and (
            answered_all or not self.victim.is_metered
        )
        is_wanted = self._marks is not None or (clean.mapping is not None and is_cheap)
        if is_wanted and not path.exists():
            write_marks(path, self.clean_marks(add_rare_classes=not self.victim.is_metered))

    def _write_counts(self) -> None:
        victim, folder, clean = self.victim, self._folder, self.clean
        try:
            if clean.goal.spec.leak:
                folder.write_counts(LEAK_COUNTS, partial(leak_counts, victim, clean.targets))
            folder.write_counts(ENTITY_COUNTS, partial(victim.head.counts, victim, clean.sample))
        except Exception as error:
            if not victim.is_own_failure(error):
                raise
            self._terminal.note(
                f"Some figures need more answers, and are left out: {first_line(error)}"
            )

    def _survey(self) -> Survey:
        clean, options = self.clean, self._options
        changed = options.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_LISTED)
        return Survey(
            source=clean.sample.source,
            source_rows=len(self.operation.corpus.examples),
            task=clean.sample.task,
            columns=dict(clean.sample.columns),
            label_mapping=None if clean.mapping is None else dict(clean.mapping),
            own_predictions=clean.mapping is None,
            known_labels=list(self.victim.true_labels) or None,
            rows=len(clean.sample.examples),
            targets=len(clean.targets),
            goal=self.victim.describe_goal(clean.goal),
            aim=clean.goal.spec,
            edit_premise=options.edit_premise,
            raw_text=any(target.is_raw for target in clean.targets),
            is_filter=self.operation.is_filter,
            defences=list(options.defence),
            changed_settings=changed,
            caveats=list(clean.caveats),
        )

    def _working_metrics(self) -> dict[str, Settings]:
        """Check that the requested metrics can run. The default meaning check is dropped if not."""
        options, metrics = self._options, self._options.required_metrics()
        for name, settings in metrics.items():
            check_metric(name, settings, options)
        if options.check_meaning and "meaning" not in metrics:
            try:
                check_metric("meaning", settings := options.metric_settings("meaning"), options)
                metrics["meaning"] = settings
            except InputError as error:
                self._terminal.note(
                    "Going on without the meaning check, which `subvert measure` can add later. "
                    + first_line(error)
                )
        return metrics


def _given_options(model: GivenModel, options: AttackOptions) -> dict[str, Any]:
    """List the options that the user set, for the report's next command, except `overwrite`."""
    given = options.model_dump(mode="json", exclude_defaults=True, exclude={"overwrite"})
    if isinstance(model, Function):
        given["max_calls"] = model.max_calls
        if model.batch_size != Function.batch_size:
            given["batch_size"] = model.batch_size
    return given
