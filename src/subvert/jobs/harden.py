"""Attack training rows and train on the result, round after round; then judge on other rows."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from subvert import store
from subvert.data.examples import Corpus, targets_of, with_text
from subvert.data.labels import with_minus_one, with_model_labels
from subvert.errors import InputError
from subvert.jobs.audit import AuditJob
from subvert.jobs.gate import judging
from subvert.jobs.models import Model, is_function, open_checkpoint
from subvert.jobs.source import Source
from subvert.jobs.terminal import Terminal
from subvert.models import loading
from subvert.models.classifier import Classifier
from subvert.models.lineage import base_model_of
from subvert.models.runtime import Runtime
from subvert.models.subwords import Subwords
from subvert.records import Example, Status
from subvert.runner.campaign import Campaign, Plan
from subvert.settings.audit import AuditSettings, HardeningSettings
from subvert.settings.catalogue import DEFAULT_ATTACK, resolve_attack
from subvert.tables.audit.hardening import Hardening
from subvert.training.finetune import check_empty, save_model
from subvert.training.robust import Family, RobustTrainer

JUDGED_ROWS = 200
_VERSIONS = 3  # of a row, in one round
_HELD_OUT_SHARE = 0.2  # at most


def run_harden(
    model: Model,
    source: Source,
    test: Source | None,
    settings: AuditSettings,
    plan: HardeningSettings,
    out: Path,
    terminal: Terminal,
) -> Hardening:
    """`settings` describe the attack that judges. Its limit counts the rows held out."""
    if is_function(model):
        raise InputError("Hardening changes weights, so it needs a transformers model.")
    out = out.expanduser()
    check_empty(out)
    runtime, judge = Runtime.choose(settings), judging(settings)
    judge = judge.changed(limit=settings.limit or JUDGED_ROWS, overwrite=True)
    card, network, tokenizer = open_checkpoint(model, settings.threshold)
    if network.config.problem_type == "regression":
        raise InputError(f"{card.name} is a regression model, and hardening trains on labels.")
    given = None if test is None else test.for_model(card)
    train, held_out = _split(source.for_model(card), given, judge)
    train = with_minus_one(train, [*card.labels, *settings.map_label])
    train = with_model_labels(train, card.labels, card.name, settings.map_label).labelled()
    if not train.examples:
        raise InputError(f"{train.source} has no labelled row to train on beside those held out.")

    def audit(name: str, victim: Model, defences: Sequence[str] = (), **known: Any) -> AuditJob:
        chosen, folder = judge.changed(defence=defences), out / "hardening" / name
        return AuditJob(victim, held_out, chosen, folder, None, terminal, **known)

    before = audit("before", model)
    window = min(loading.window_of(network.config, tokenizer), plan.max_length)
    trainer = RobustTrainer(network, card, Subwords(tokenizer, window), plan, runtime)
    terminal.note(
        f"{plan.rounds} rounds of {min(plan.rows_per_round, len(train.examples))} rows, from "
        f"{len(train.examples)} training rows. None of them is among those that judge the result."
    )
    rng, history = np.random.default_rng(settings.seed), []
    with torch.random.fork_rng():
        torch.manual_seed(settings.seed)
        for done in terminal.track(range(plan.rounds), "hardening", plan.rounds):
            victim = Classifier.copy_of(network, tokenizer, runtime, settings.threshold)
            rows = _rows_of_round(train, done, plan.rows_per_round, settings.seed)
            families, broken = _attacked(victim, rows, judge, plan, settings.seed + done)
            trainer.train(families, done / plan.rounds, (done + 1) / plan.rounds, rng)
            history.append(broken)
            terminal.note(f"Round {done + 1}: {broken[0]} of {broken[1]} training targets broke")
    details = {
        "hardened_from": card.name,
        "rows": len(train.examples),
        "seed": settings.seed,
        "settings": {**plan.plain(), "learning_rate": trainer.learning_rate},
        "broken_by_round": history,
    }
    save_model(network, tokenizer, out, base_model_of(card.name) or card.name, details)

    audits = {"before": before.run(), "after": audit("after", out, labels_known=card.labels).run()}
    for name, which in ({"before": model, "after": out} if settings.defence else {}).items():
        job = audit(f"{name}-defended", which, settings.defence, labels_known=card.labels)
        audits[f"{name}, behind {' and '.join(settings.defence)}"] = job.run()
    result = Hardening(out, audits)
    store.write_text(out / "hardening/summary.md", result.markdown)
    store.write_text(out / "hardening/summary.json", json.dumps(result.plain(), indent=2) + "\n")
    return result


def _split(corpus: Corpus, test: Corpus | None, judge: AuditSettings) -> tuple[Corpus, Corpus]:
    for rows in filter(None, (corpus, test)):
        if not rows.has_labels:
            raise InputError(
                f"Hardening needs labels. Name those of {rows.source} with --label-column."
            )
    if test is None:
        count = min(judge.limit or JUDGED_ROWS, int(_HELD_OUT_SHARE * len(corpus.examples)))
        test = corpus.sample(max(1, count), judge.seed)
    return corpus.without(test), test


def _rows_of_round(train: Corpus, done: int, count: int, seed: int) -> Corpus:
    """Rounds walk through one shuffled order, so that no row comes again before all have come."""
    order, count = train.sample(None, seed).examples, min(count, len(train.examples))
    return replace(train, examples=[order[(done * count + i) % len(order)] for i in range(count)])


def _attacked(
    victim: Classifier, rows: Corpus, judge: AuditSettings, plan: HardeningSettings, seed: int
) -> tuple[list[Family], tuple[int, int]]:
    """Each row with the hardest texts that scalpel met, since one that nearly flips teaches too.

    Also how many targets it broke, of how many.
    """
    overrides = judge.settings.get(DEFAULT_ATTACK, {})
    scalpel = resolve_attack(DEFAULT_ATTACK, overrides, rows.task, has_proxy=False)
    budget = judge.budget.model_copy(update={"max_queries": plan.training_queries})
    meaning = judge.metric_models.meaning if judge.keep_meaning else None
    campaign = Campaign(Plan(DEFAULT_ATTACK, scalpel, budget, seed, meaning), victim)
    outcomes = list(campaign.run(targets_of(rows, judge.edit_premise)))
    families: dict[int, list[Example]] = {example.row: [example] for example in rows.examples}
    for outcome in sorted(outcomes, key=lambda o: (o.target.row, o.target.token_start or 0)):
        family = families[outcome.target.row]
        family += [with_text(family[0], t, judge.edit_premise) for t in outcome.hardest[:_VERSIONS]]
    broken = sum(outcome.status is Status.SUCCESS for outcome in outcomes)
    return list(families.values()), (broken, len(outcomes))
