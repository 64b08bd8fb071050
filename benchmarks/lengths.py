"""Each attack's CPU time on one text, and on a text ten times as long.

The networks are tiny, so that the time is the attack's own and not the model's. No model hub is
needed: they are built as the tests build them.
"""

import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import harness
import typer

from subvert.attacks.catalogue import ATTACKS
from subvert.data.corpus import Corpus
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.function_victim import FunctionVictim
from subvert.models.victims.victim import Victim
from subvert.records import Example, Outcome, Status, Target, Task
from subvert.settings.run import Budget
from subvert.tasks.catalogue import targets_of

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import tiny
from tiny_zoo import Zoo

NEED_A_NETWORK = ("cwba",)
TAKE_A_PROXY = ("scalpel", "tpgd", "gbda")
HEADINGS = ("Attack", "Victim", "Ended", "Queries", "Seconds", "Seconds at 10 ×", "Ratio")


def function_victim(breaks: bool, target: Target) -> FunctionVictim:
    """It reads the whole text. Any edit of a word in its first line breaks it, or none does."""
    opening = target.text[:20]

    def function(texts: list[str]) -> list[dict[str, float]]:
        held = [float(text.startswith(opening) or not breaks) for text in texts]
        return [{"negative": 0.5, "positive": score} for score in held]

    victim = FunctionVictim(function, Runtime.choose())
    victim.learn_labels([target.text], tiny.LABELS)
    return victim


def text_of(characters: int, space: str) -> list[Target]:
    rng, words = random.Random(0), (*tiny.GOOD, *tiny.THINGS, *tiny.FILLERS, "the", "is")
    text = space.join(["lovely", *rng.choices(words, k=characters // 3)])[:characters]
    return [Target(0, text, "positive")]


def tagged_row_of(length: int) -> list[Target]:
    rows = tiny.examples("tagging", length)
    tokens = tuple(token for row in rows for token in row.tokens)[:length]
    tags = tuple(tag for row in rows for tag in row.tags)[:length]
    example = Example(0, " ".join(tokens), tokens=tokens, tags=tags)
    return targets_of(Corpus("row", Task.TAGGING, [example]))


def cases(
    zoo: Zoo, attack: str, characters: int, tokens: int, space: str
) -> Iterator[tuple[str, str, Callable[[int], tuple[Victim, list[Target]]]]]:
    """Each victim's name, its task, and a maker of the victim and its targets at a scale."""

    def network(scale: int) -> tuple[Victim, list[Target]]:
        victim, (target,) = zoo.load("bert", "text"), text_of(scale * characters, space)
        (best,) = victim.runtime.scheduler().map(
            victim.predict, [victim.subwords.encode([target.text])[0].tokens]
        )
        return victim, [replace(target, label=victim.labels[best[0]])]

    def function(scale: int, breaks: bool) -> tuple[Victim, list[Target]]:
        targets = text_of(scale * characters, space)
        return function_victim(breaks, targets[0]), targets

    def tagger(scale: int) -> tuple[Victim, list[Target]]:
        return zoo.load("bert", "tagging"), tagged_row_of(scale * tokens)

    yield "network", "text", network
    if attack not in NEED_A_NETWORK:
        yield "function that breaks", "text", lambda scale: function(scale, True)
        yield "function that holds", "text", lambda scale: function(scale, False)
    if Task.TAGGING in ATTACKS[attack].tasks:
        yield "tagger", "tagging", tagger


def timed(
    zoo: Zoo, attack: str, task: str, victim: Victim, targets: Sequence[Target], budget: Budget
) -> tuple[float, list[Outcome]]:
    needs_proxy = attack == "tpgd" or (
        attack in TAKE_A_PROXY and isinstance(victim, FunctionVictim)
    )
    proxy = zoo.load("bert", task) if needs_proxy else None
    settings = {"max_characters": 5000, "rounds": 1} if attack == "charmer" else {}
    prepared_attack = zoo.prepared_attack(attack, victim, task, proxy, budget, **settings)
    started = time.process_time()
    outcomes = list(prepared_attack.run(targets))
    seconds = time.process_time() - started
    if errors := [outcome.reason for outcome in outcomes if outcome.status is Status.ERROR]:
        sys.exit(f"{attack} failed: {errors[0]}")
    return seconds, outcomes


def main(
    attacks: Annotated[list[str] | None, typer.Argument()] = None,
    characters: int = 10_000,
    tokens: int = 160,
    victim: str = "",
    spaces: bool = True,
    max_edits: int | None = None,
    max_queries: int | None = None,
    max_words_changed: float | None = None,
) -> None:
    """--victim keeps only the victims whose name holds that word."""
    budget = Budget(
        max_edits=max_edits, max_queries=max_queries, max_words_changed=max_words_changed
    )
    (folder := harness.OUT / "tiny").mkdir(parents=True, exist_ok=True)
    zoo, table = Zoo(folder), []
    for attack in attacks or ATTACKS:
        for name, task, make in cases(zoo, attack, characters, tokens, " " * spaces):
            if victim not in name:
                continue
            timed(zoo, attack, task, *make(1), Budget(max_queries=60))  # loads the word lists
            (short, few), (long, many) = (
                timed(zoo, attack, task, *make(scale), budget) for scale in (1, 10)
            )
            ended = ", ".join(max(o.status for o in run) for run in (few, many))
            queries = ", ".join(str(sum(o.cost.queries for o in run)) for run in (few, many))
            times = (f"{short:.2f}", f"{long:.2f}", f"{long / short:.1f}")
            table.append([attack, name, ended, queries, *times])
            print(*table[-1], file=sys.stderr, sep=" | ")
    title = f"CPU seconds on {characters:,} characters or {tokens:,} tokens, and on ten times that"
    harness.report(title, HEADINGS, table)


if __name__ == "__main__":
    typer.run(main)
