"""Attack training rows and train on the result, round after round; then judge on other rows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from subvert.attacks.catalogue import DEFAULT_ATTACK
from subvert.audit.job import AuditJob
from subvert.data.corpus import Corpus
from subvert.errors import InputError
from subvert.gating.settings import judging
from subvert.hardening.result import Hardening
from subvert.hardening.settings import HardeningSettings
from subvert.identity.code import code_digest, libraries_digest
from subvert.identity.named import by_content
from subvert.identity.rows import rows_identity
from subvert.models import loading
from subvert.models.checkpoint import Checkpoint
from subvert.models.classifier import Classifier
from subvert.models.identity import model_identity
from subvert.models.lineage import base_model_of
from subvert.models.runtime import Runtime
from subvert.models.subwords import Subwords
from subvert.operations.opening import Model, is_function, open_checkpoint
from subvert.operations.options import NO_DEFENCE, AttackOptions
from subvert.operations.source import Source
from subvert.operations.terminal import Terminal
from subvert.records import Example, Status
from subvert.runner.plan import modules_of
from subvert.runner.prepared_attack import PreparedAttack
from subvert.settings.base import flattened
from subvert.storage import disk
from subvert.tasks.catalogue import ROWS, targets_of, with_text
from subvert.tasks.labels import with_minus_one
from subvert.training.checkpoints import Checkpoints
from subvert.training.learner import Learner, usual_learning_rate
from subvert.training.model_folder import check_free, save_model, training_into
from subvert.training.robust import GENTLER, RobustTrainer, RowVersions, combined

JUDGED_ROWS = 200
_VERSIONS = 2  # of a target, in one round
_HELD_OUT_SHARE = 0.2  # at most
_AUDITS = "hardening"  # a folder in the model's
_NOT_REQUESTED = {"device", "batch_tokens", "searches", "overwrite", "settings", "precision"}


def run_harden(
    model: Model,
    source: Source,
    test: Source | None,
    settings: AttackOptions,
    plan: HardeningSettings,
    out: Path,
    terminal: Terminal,
) -> Hardening:
    """`settings` describe the attack that judges. Its limit counts the rows held out."""
    if is_function(model) or settings.candidate_label:
        raise InputError("Hardening changes weights, so it needs a transformers model.")
    out = out.expanduser()
    check_free(out)
    judge = judging(settings).changed(limit=settings.limit or JUDGED_ROWS)
    card, network, tokenizer = opened = open_checkpoint(model, settings.threshold)
    if network.config.problem_type == "regression":
        raise InputError(f"{card.name} is a regression model, and hardening trains on labels.")
    given = None if test is None else test.for_model(card)
    read = source.for_model(card)
    for line in (*read.reading(), *(given.reading() if given else ())):
        terminal.note(line)
    train, held_out = _split(read, given, judge)
    train = with_minus_one(train, [*card.labels, *settings.map_label])
    match = card.head.match(train, card.labels, card.name, settings.map_label)
    labels = tuple(match.names.get(label, label) for label in card.labels)
    opened = opened._replace(card=replace(card, labels=labels))
    train = card.head.for_training(match.corpus, labels, card.name)
    if not train.examples:
        raise InputError(f"{train.source} has no labelled row to train on beside those held out.")

    usual = GENTLER * usual_learning_rate(network.config, card.head)
    plan = plan.changed(learning_rate=plan.learning_rate or usual)
    attacks = [judge.plan(name, train.task, False) for name in (DEFAULT_ATTACK, *judge.attack)]
    request = {
        **{"model": model_identity(*opened), "rows": rows_identity(train.examples)},
        "held-out rows": rows_identity(held_out.examples),
        **plan.plain(),
        **judge.model_dump(mode="json", exclude=_NOT_REQUESTED),
        **flattened({attack.attack: by_content(attack) for attack in attacks}),
        "precision": str(Runtime.choose(judge).dtype),
        "code": code_digest(__name__, *modules_of(attacks)),
        "libraries": libraries_digest(),
    }
    with training_into(out, request) as checkpoints:
        afresh = checkpoints.earlier_request() is None

        def audit(name: str, victim: Model, defended: bool = False, **known: Any) -> AuditJob:
            chosen = judge.changed(overwrite=afresh, **({} if defended else NO_DEFENCE))
            return AuditJob(victim, held_out, chosen, out / _AUDITS / name, None, terminal, **known)

        before = audit("before", model)
        details = {
            "hardened_from": card.name,
            "rows": len(train.examples),
            "seed": settings.seed,
            "settings": plan.plain(),
            "broken_by_round": _train(opened, train, judge, plan, checkpoints, terminal),
        }
        save_model(network, tokenizer, out, base_model_of(card.name) or card.name, details)

        audits = {"before": before.run()}
        audits["after"] = audit("after", out, labels_known=card.labels).run()
        for name, which in ({"before": model, "after": out} if settings.defence else {}).items():
            job = audit(f"{name}-defended", which, True, labels_known=card.labels)
            audits[f"{name}, behind {' and '.join(settings.defence)}"] = job.run()
        result = Hardening(out, audits)
        disk.write_text(out / _AUDITS / "summary.md", result.markdown)
        disk.write_json(out / _AUDITS / "summary.json", result.plain())
    return result


def _train(
    opened: Checkpoint,
    train: Corpus,
    judge: AttackOptions,
    plan: HardeningSettings,
    checkpoints: Checkpoints,
    terminal: Terminal,
) -> list[tuple[int, int]]:
    """Returns how many targets each round broke, of how many."""
    (card, network, tokenizer), runtime = opened, Runtime.choose(judge)
    window = min(loading.window_of(network.config, tokenizer), plan.max_length)
    learner = Learner(network, card, Subwords(tokenizer, window), runtime)
    trainer = RobustTrainer(learner, plan.learning_rate or 0.0, plan.batch_size)
    terminal.note(
        f"{plan.rounds} rounds of {min(plan.rows_per_round, len(train.examples))} rows, from "
        f"{len(train.examples)} training rows. None of them is among those that judge the result."
    )
    if history := checkpoints.restore(learner).get("history", []):
        terminal.note(f"Going on after round {len(history)}")
    rounds = range(len(history), plan.rounds)
    for done in terminal.track(rounds, "hardening", len(rounds)):
        victim = Classifier.copy_of(network, tokenizer, runtime, judge.threshold)
        victim.labels = card.labels  # a tagger's may have been named after the data's tags
        rows = _rows_of_round(train, done, plan.rows_per_round, judge.seed)
        groups, broken = _attacked(victim, rows, judge, plan, judge.seed + done)
        rng = np.random.default_rng([judge.seed, done])
        trainer.train(groups, done / plan.rounds, (done + 1) / plan.rounds, rng)
        history.append(broken)
        checkpoints.save(learner, {"history": history})
        terminal.note(f"Round {done + 1}: {broken[0]} of {broken[1]} training targets broke")
    return history


def _split(corpus: Corpus, test: Corpus | None, judge: AttackOptions) -> tuple[Corpus, Corpus]:
    for rows in filter(None, (corpus, test)):
        if not rows.has_labels:
            flag = ROWS[rows.task].label_flag
            raise InputError(f"Hardening needs labels. Name those of {rows.source} with {flag}.")
    if test is None:
        count = min(judge.limit or JUDGED_ROWS, int(_HELD_OUT_SHARE * len(corpus.examples)))
        test = corpus.sample(max(1, count), judge.seed)
    return corpus.without(test), test


def _rows_of_round(train: Corpus, done: int, count: int, seed: int) -> Corpus:
    """Rounds walk through one shuffled order, so that no row comes again before all have come."""
    order, count = train.sample(None, seed).examples, min(count, len(train.examples))
    return replace(train, examples=[order[(done * count + i) % len(order)] for i in range(count)])


def _attacked(
    victim: Classifier, rows: Corpus, judge: AttackOptions, plan: HardeningSettings, seed: int
) -> tuple[list[RowVersions], tuple[int, int]]:
    """Each row with the hardest texts that the attack met, since one that nearly flips teaches too.

    Also how many targets it broke, of how many.
    """
    brief = judge.changed(max_queries=plan.training_queries, seed=seed)
    attack = PreparedAttack(brief.plan(DEFAULT_ATTACK, rows.task, has_proxy=False), victim)
    outcomes = list(attack.run(targets_of(rows, judge.edit_premise)))
    groups: dict[int, list[Example]] = {example.row: [example] for example in rows.examples}
    for outcome in sorted(outcomes, key=lambda o: (o.target.row, o.target.token_start or 0)):
        group = groups[outcome.target.row]
        hardest = outcome.hardest
        # The meaning check has passed each text, and not their sum.
        summed = (
            [] if judge.keep_meaning or not hardest else [combined(outcome.target.text, hardest)]
        )
        texts = list(dict.fromkeys([*hardest[:1], *summed, *hardest]))[:_VERSIONS]
        group += [with_text(group[0], text, judge.edit_premise) for text in texts]
    broken = sum(outcome.status is Status.SUCCESS for outcome in outcomes)
    return list(groups.values()), (broken, len(outcomes))
