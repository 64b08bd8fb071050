"""Train a model against attacks on some rows, and judge it on others."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from subvert.attacks.catalogue import DEFAULT_ATTACK, HARD_EDITS
from subvert.errors import InputError
from subvert.gating.disguised import DisguiseTrial
from subvert.gating.settings import with_gate_defaults
from subvert.hardening.batches import BatchHardener, TrainingRows
from subvert.hardening.clean_loss import (
    Validation,
    blends_within_limit,
    copy_weights,
    judged_loss,
)
from subvert.hardening.disguised_rows import DisguisedRows
from subvert.hardening.front_end import VOCABULARY, front_end_for, without_vocabulary
from subvert.hardening.judging import Judging
from subvert.hardening.result import Hardening
from subvert.hardening.rounds import train_in_rounds
from subvert.hardening.rows import JUDGED_ROWS, SharedRows, share_rows
from subvert.hardening.settings import HardeningSettings
from subvert.identity.code import code_digest
from subvert.identity.named import by_content
from subvert.identity.request import Request
from subvert.identity.rows import rows_identity
from subvert.lexicon import vocabulary
from subvert.models.checkpoints import loading
from subvert.models.checkpoints.checkpoint import Checkpoint
from subvert.models.checkpoints.identity import model_identity, note_commit
from subvert.models.checkpoints.lineage import base_model_of
from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.subwords import Subwords
from subvert.operations.disguising import Disguise
from subvert.operations.model_kinds import GivenModel, Network, SavedNetwork
from subvert.operations.opening import check_front_end_fits
from subvert.operations.options import AttackOptions
from subvert.operations.replay import checked_predictions
from subvert.operations.source import Source
from subvert.operations.terminal import Terminal
from subvert.runner.plan import modules_of
from subvert.settings.base import flattened
from subvert.storage import disk
from subvert.storage.cache import digest
from subvert.tasks.catalogue import targets_of
from subvert.training.learner import Learner, usual_learning_rate
from subvert.training.model_folder import ModelFolder

_GENTLER = 0.6  # scales fine-tuning's learning rate, since there is clean accuracy to lose
# A piece that only typos spell is in few batches, so its embedding needs larger steps.
_EMBEDDING_RATE = 10
_JUDGED_PER_MINUTE = 10  # test rows for each minute of a limit on time
_AUDITS = "hardening"  # a sub-folder of the model's folder
_NOT_REQUESTED = {
    "device",
    "batch_tokens",
    "searches",
    "overwrite",
    "settings",
    "precision",
    "verify",
}
_SAMPLED_ROWS = 100


def run_harden(
    model: GivenModel,
    source: Source,
    test: Source | None,
    settings: AttackOptions,
    plan: HardeningSettings,
    out: Path,
    terminal: Terminal,
    unlabelled: Source | None = None,
    started: float | None = None,
    disguises: Sequence[Disguise] = (),
) -> Hardening:
    """Train, blend and judge a model, and write it to `out` only if it keeps its clean accuracy.

    `settings` describe the attack that judges, and their limit counts the judging rows. The plan's
    minutes count from `started`, by time.perf_counter.
    """
    started, minutes = started or time.perf_counter(), plan.minutes or math.inf
    plan = plan.with_method(unlabelled is not None)
    folder = ModelFolder(out, [model.name] if isinstance(model, SavedNetwork) else [], _AUDITS)
    if not isinstance(model, Network) or settings.candidate_label:
        raise InputError("Hardening changes weights, so it needs a transformers model.")
    out = out.expanduser()
    folder.check()
    judge = _judging_options(settings, minutes)
    card, network, tokenizer = opened = model.checkpoint(settings.rule)
    _check_trainable(model, opened, settings, plan, disguises)

    given = None if test is None else test.for_model(card)
    read = source.for_model(card)
    for line in (*read.reading(), *(given.reading() if given else ())):
        terminal.note(line)
    rows = share_rows(read, given, unlabelled, card, judge, minutes)
    opened = opened._replace(card=replace(card, labels=rows.labels))
    window = min(loading.window_of_network(network, tokenizer), plan.max_length)
    subwords = Subwords(tokenizer, window)
    old_front_end, texts = model.front_end(), [*rows.train.examples, *rows.unlabelled]
    front_end = front_end_for(old_front_end, texts, settings, subwords)
    disguised = DisguisedRows(disguises, card.decision.positive if card.decision else None)
    base_model = base_model_of(card.name) or card.name
    usual = _GENTLER * usual_learning_rate(network.config, card.head)
    plan = plan.changed(learning_rate=plan.learning_rate or usual)

    with folder.training(_request(opened, rows, judge, plan, disguises, front_end)) as checkpoints:
        judging = Judging(rows.judged, judge, out / _AUDITS, terminal, started, 60 * minutes)
        first = judging.job("before", model)
        if not first.clean.predictions:
            checked_predictions(first.victim, first.clean.targets[:1])
        DisguiseTrial([first], disguises, judge.seed)  # refuses too few rows before the training
        # Under a limit on time the old model is judged first, to show how long that takes.
        before = judging.before(first) if plan.minutes else None
        terminal.note(
            f"Training on {len(rows.train.examples)} rows. Another "
            f"{len(rows.validation.examples)}, from {rows.validation.source}, watch the clean "
            "accuracy. None of them judges the result."
        )
        old_weights = copy_weights(network)
        faster = 1 if front_end or plan.in_rounds else _EMBEDDING_RATE
        learner = Learner(network, opened.card, subwords, Runtime.choose(judge), faster)
        if plan.in_rounds:
            done = train_in_rounds(
                opened, learner, rows.train, judge, plan, checkpoints, terminal, disguised
            )
        else:
            trained_on = TrainingRows(rows.train, rows.unlabelled, disguised)
            front_ends = old_front_end, front_end
            seconds = plan.minutes and judging.seconds_to_train(front_end is not None)
            done = BatchHardener(opened, subwords, trained_on, judge, plan, front_ends).train(
                learner, seconds, checkpoints, terminal
            )
        del learner  # its optimiser would take memory from judging

        # The new model is judged in memory, so that no kill leaves an unjudged one in the folder.
        network.name_or_path = str(out)
        note_commit(network, str(out))
        new = replace(model.retrained(network, tokenizer), vocabulary=front_end)
        max_loss, shares = plan.max_clean_loss, iter([1.0])
        if max_loss < 1 and targets_of(rows.validation):
            validation = Validation(rows.validation, rows.tag_names, model, rows.in_model_terms)
            shares = blends_within_limit(network, new, old_weights, validation, max_loss)
        for share in shares:  # noqa: B007, the result names the last one
            second = judging.job("after", new, card.labels)
            if not (loss := judged_loss(first, second)).exceeds(max_loss):
                break
        else:
            raise loss.refusal("The new model", "judging rows", max_loss)

        audits = {"before": before or judging.before(first), "after": second.run()}
        audits |= judging.without_front_end(new, card.labels)
        audits |= judging.defended(model, new, card.labels)
        harder = judging.two_edits(model, new, card.labels)
        under_disguises = DisguiseTrial([second, first], disguises, judge.seed).run(terminal)
        result = Hardening(
            out, audits, harder, share, judging.left_out, under_disguises, not card.head.per_token
        )
        disk.write_text(out / _AUDITS / "summary.md", result.markdown)
        disk.write_json(out / _AUDITS / "summary.json", result.plain())
        details = {"hardened_from": card.name, "rows": len(rows.train.examples), "seed": judge.seed}
        details |= {"settings": plan.plain(), **done, "trained_share": share}
        files = {"README.md": result.card}
        if front_end:
            files[vocabulary.FILE_NAME] = front_end.as_json()
        folder.save(network, tokenizer, base_model, details, files)
    return result


def _judging_options(settings: AttackOptions, minutes: float) -> AttackOptions:
    if settings.false_alarm_rate is not None:
        raise InputError(
            "Hardening trains at one threshold. Give --threshold, and use --false-alarm-rate "
            "when you audit or gate the result."
        )
    limit = settings.limit or math.ceil(min(JUDGED_ROWS, _JUDGED_PER_MINUTE * minutes))
    judge = with_gate_defaults(settings).changed(limit=limit, noise=settings.noise is not False)
    return without_vocabulary(judge)


def _check_trainable(
    model: Network,
    opened: Checkpoint,
    settings: AttackOptions,
    plan: HardeningSettings,
    disguises: Sequence[Disguise],
) -> None:
    """Refuse each request that this model cannot be trained for."""
    (card, network, _), adds_front_end = opened, VOCABULARY in settings.defence
    if network.config.problem_type == "regression":
        raise InputError(f"{card.name} is a regression model, and hardening trains on labels.")
    if plan.in_rounds and (adds_front_end or model.front_end()):
        raise InputError("--method rounds cannot train behind a front end. Use the default method.")
    if adds_front_end:
        check_front_end_fits(card.head)
    if disguises and (card.head.per_token or settings.edit_premise):
        raise InputError("--kind is for classifiers, and does not disguise a premise.")


def _request(
    opened: Checkpoint,
    rows: SharedRows,
    judge: AttackOptions,
    plan: HardeningSettings,
    disguises: Sequence[Disguise],
    front_end: vocabulary.Vocabulary | None,
) -> Request:
    """Collect what decides the trained weights. The limit on clean loss only decides the blend."""
    train = rows.train
    attacks = [judge.plan(name, train.task, False) for name in (DEFAULT_ATTACK, *judge.attack)]
    inputs = {
        "model": model_identity(*opened),
        "rows": rows_identity(train.examples),
        "held-out rows": rows_identity(rows.judged.examples),
        "unlabelled rows": rows_identity(rows.unlabelled),
        "front end": front_end.identity if front_end else "",
    }
    # A user's function has no digest, so it is known by what it writes.
    kinds = [
        f"{each.name} {digest([each.apply(row.text, 0) for row in train.examples[:_SAMPLED_ROWS]])}"
        for each in disguises
    ]
    settings = {
        "kind": kinds,
        **plan.model_dump(mode="json", exclude={"max_clean_loss"}),
        **judge.model_dump(mode="json", exclude=_NOT_REQUESTED),
        **flattened({attack.attack: by_content(attack) for attack in attacks}),
    }
    code = code_digest(__name__, HARD_EDITS.partition(":")[0], *modules_of(attacks))
    return Request(inputs, settings, Runtime.choose(judge).dtype, code)
