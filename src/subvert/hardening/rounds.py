"""The method `rounds`: attack some hundreds of rows, train once on the result, and repeat."""

from dataclasses import replace
from typing import Any

import numpy as np

from subvert.attacks.catalogue import DEFAULT_ATTACK
from subvert.data.corpus import Corpus
from subvert.hardening.disguised_rows import DisguisedRows
from subvert.hardening.settings import HardeningSettings
from subvert.models.checkpoints.checkpoint import Checkpoint
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.operations.options import AttackOptions
from subvert.operations.terminal import Terminal
from subvert.records import Example, Status
from subvert.runner.prepared_attack import PreparedAttack
from subvert.tasks.catalogue import targets_of, with_text
from subvert.training.checkpoints import Checkpoints
from subvert.training.learner import Learner
from subvert.training.robust import RobustTrainer, RowVersions, combined

_VERSIONS = 2  # the attacked texts that a target gives in one round


def train_in_rounds(
    opened: Checkpoint,
    learner: Learner,
    train: Corpus,
    judge: AttackOptions,
    plan: HardeningSettings,
    checkpoints: Checkpoints,
    terminal: Terminal,
    disguised: DisguisedRows,
) -> dict[str, Any]:
    """Run the rounds, and return how many targets each broke and how many it attacked."""
    (card, network, tokenizer), runtime = opened, Runtime.choose(judge)
    trainer = RobustTrainer(learner, plan.learning_rate or 0.0, plan.rows_in_a_batch)
    terminal.note(f"{plan.rounds} rounds of {min(plan.rows_per_round, len(train.examples))} rows")
    if history := checkpoints.restore(learner).get("history", []):
        terminal.note(f"Going on after round {len(history)}")
    rounds = range(len(history), plan.rounds)
    for done in terminal.track(rounds, "hardening", len(rounds)):
        victim = Classifier.copy_of(network, tokenizer, runtime, judge.rule)
        victim.labels = card.labels  # numbered tags may have got the data's names
        rows = _rows_of_round(train, done, plan.rows_per_round, judge.seed)
        groups, broken = _attacked(victim, rows, judge, plan, judge.seed + done)
        groups = [[*group, *disguised.copies(group[0], judge.seed + done)] for group in groups]
        rng = np.random.default_rng([judge.seed, done])
        trainer.train(groups, done / plan.rounds, (done + 1) / plan.rounds, rng)
        history.append(broken)
        checkpoints.save(learner, {"history": history})
        terminal.note(f"Round {done + 1}: {broken[0]} of {broken[1]} training targets broke")
    return {"broken_by_round": history}


def _rows_of_round(train: Corpus, done: int, count: int, seed: int) -> Corpus:
    """Take the next rows of one shuffled order, so that none repeats before all were used."""
    order, count = train.sample(None, seed).examples, min(count, len(train.examples))
    return replace(train, examples=[order[(done * count + i) % len(order)] for i in range(count)])


def _attacked(
    victim: Classifier, rows: Corpus, judge: AttackOptions, plan: HardeningSettings, seed: int
) -> tuple[list[RowVersions], tuple[int, int]]:
    """Group each row with the hardest texts that the attack tried, since a near flip teaches too.

    Also return how many targets it broke, and how many it attacked.
    """
    brief = judge.changed(max_queries=plan.training_queries, seed=seed)
    attack = PreparedAttack(brief.plan(DEFAULT_ATTACK, rows.task, has_proxy=False), victim)
    tried = attack.collect_hardest()
    outcomes = list(attack.run(targets_of(rows, judge.edit_premise)))
    groups: dict[int, list[Example]] = {example.row: [example] for example in rows.examples}
    for outcome in sorted(outcomes, key=lambda o: (o.target.row, o.target.token_start or 0)):
        group = groups[outcome.target.row]
        hardest = tried.get(outcome.target, ())
        # The meaning check has passed each text, but not their combination.
        summed = (
            [] if judge.keep_meaning or not hardest else [combined(outcome.target.text, hardest)]
        )
        texts = list(dict.fromkeys([*hardest[:1], *summed, *hardest]))[:_VERSIONS]
        group += [with_text(group[0], text, judge.edit_premise) for text in texts]
    broken = sum(outcome.status is Status.SUCCESS for outcome in outcomes)
    return list(groups.values()), (broken, len(outcomes))
