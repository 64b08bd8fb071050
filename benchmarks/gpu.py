"""Examples a second in batches and one at a time, and the seconds of a sentence's exact check."""

from dataclasses import dataclass, replace
from itertools import islice
from statistics import median
from typing import Annotated, Any

import harness
import synthetic
import torch
import typer

from subvert.models.hardware.runtime import Runtime, gpu_limits
from subvert.models.inputs.padding import Batch
from subvert.models.victims.classifier import Classifier
from subvert.records import Status, Target, Task
from subvert.runner.plan import AttackPlan
from subvert.runner.prepared_attack import PreparedAttack
from subvert.settings.run import Budget
from subvert.tasks.catalogue import targets_of
from subvert.tasks.reading import read_corpus

WORDS = 25  # about a sentence of SST-2
BUDGET = Budget(max_queries=200)


@dataclass(frozen=True)
class Timing:
    """Examples a second. A user gets the first run, and the second meets no new shape of batch."""

    first: float
    second: float
    shapes: list[tuple[int, int]]  # (sequences, length) of each pass in the first run


def compile_search(model: Classifier) -> None:
    """Compile the layers of our own loop. A search does not call the library's network."""
    for block in set(model.layered.blocks):
        block.project = torch.compile(block.project, dynamic=True)
        block.finish = torch.compile(block.finish, dynamic=True)


def timed(
    plan: AttackPlan, model: str, runtime: Runtime, targets: list[Target], jit: bool
) -> Timing:
    victim, proxy = Classifier.load(model, runtime), Classifier.load(model, runtime)
    searched = proxy if plan.attack == "tpgd" else victim
    if jit:
        compile_search(searched)
    prepared_attack = PreparedAttack(plan, victim, proxy if plan.attack == "tpgd" else None)
    forward, shapes = searched.forward, []

    def noting(batch: Batch, *arguments: Any, **options: Any) -> Any:
        shapes.append(tuple(batch.ids.shape))
        return forward(batch, *arguments, **options)

    def rate() -> float:
        prepared_attack.seconds = 0.0
        outcomes = list(prepared_attack.run(targets))
        if errors := [outcome.reason for outcome in outcomes if outcome.status is Status.ERROR]:
            raise RuntimeError(errors[0])
        return len(targets) / prepared_attack.seconds

    searched.forward = noting
    first, first_shapes = rate(), list(shapes)
    return Timing(first, rate(), first_shapes)


def exact_checks(victim: Classifier, targets: list[Target], count: int) -> list[list[str]]:
    """Time the check of every single edit, for sentences that scalpel cannot break with one."""
    one_edit = Budget(max_edits=1)
    scalpel, check = (
        PreparedAttack(AttackPlan.resolve(name, {}, Task.TEXT, False, budget=one_edit), victim)
        for name in ("scalpel", "exhaustive")
    )
    survivors = (o.target for o in scalpel.run(targets) if o.status is Status.FAILED)
    table = []
    for target in islice(survivors, count):
        check.seconds = 0.0
        (outcome,) = check.run([target])
        counts = (target.row, len(target.text), outcome.cost.queries)
        table.append([*(f"{n:,}" for n in counts), outcome.status, f"{check.seconds:.2f}"])
    return table


def main(
    rows: int = 512,
    single_rows: int = 16,
    checks: Annotated[int, typer.Option(help="Sentences to check exactly.")] = 5,
    layers: int = 12,
    width: int = 768,
    attack: Annotated[list[str] | None, typer.Option(help="Only these attacks.")] = None,
    jit: Annotated[bool, typer.Option(help="Add torch.compile, which takes minutes.")] = False,
    cudnn: Annotated[bool, typer.Option(help="Let attention run on cuDNN.")] = False,
    gigabytes: Annotated[int, typer.Option(help="Cut batches for a GPU of this size.")] = 0,
) -> None:
    """Run the attacks on a model that is built from its config, by default BERT-base's."""
    runtime, folder = Runtime.choose(), harness.OUT / f"models/synthetic-{layers}x{width}"
    if gigabytes:
        runtime = replace(runtime, limits=gpu_limits(gigabytes * 2**30))
    base = synthetic.base(folder / "base", layers, width)
    model = synthetic.victim(folder / "victim", base, runtime)
    encoder = synthetic.base(folder / "encoder", min(6, layers), min(384, width))
    overrides = {
        "cwba": {"glyphs": {"weights": synthetic.resnet(folder / "resnet")}},
        # A random head decodes noise, so each search runs these restarts in full.
        "tpgd": {"encoder": encoder, "layer": layers, "restarts": 2, "restart_similarity": -1},
        "scalpel": {},
    }
    targets = targets_of(read_corpus(synthetic.TRAIN).sample(rows, seed=0))
    targets = [replace(t, text=" ".join(t.text.split()[:WORDS])) for t in targets]
    answers = Classifier.load(model, runtime).predictions(targets)
    targets = [replace(t, label=answer) for t, answer in zip(targets, answers, strict=True)]
    singly = replace(runtime, limits=replace(runtime.limits, searches=1))
    if cudnn:
        torch.backends.cuda.enable_cudnn_sdp(True)
    table = []
    for name in attack or overrides:
        plan = AttackPlan.resolve(name, overrides[name], Task.TEXT, name == "tpgd", budget=BUDGET)
        batched = timed(plan, model, runtime, targets, jit=False)
        one = timed(plan, model, singly, targets[:single_rows], jit=False)
        rates = [one.first, batched.first, batched.second]
        if jit:  # its first run is mostly compiling
            rates.append(timed(plan, model, runtime, targets, jit=True).second)
        cells = [name, *(f"{rate:.2f}" for rate in rates), f"{batched.first / one.first:.1f}"]
        tokens = median(sequences * length for sequences, length in batched.shapes)
        counts = (len(batched.shapes), len(set(batched.shapes)), tokens)
        table.append([*cells, *(f"{count:,.0f}" for count in counts)])
    headings = ["Attack", "One at a time", "Batched", "Batched again"]
    if jit:
        headings.append("Compiled")
    harness.report(
        f"Examples a second, {layers} layers of width {width}",
        [*headings, "Ratio", "Batches", "Shapes", "Median tokens"],
        table,
        f"{runtime.describe().plain()}, {runtime.limits}. The models are built from their configs.",
        "One at a time still sends one example's candidates as a batch.",
        "The ratio and the counts are of first runs. If the second run is much faster than "
        "the first, a kernel is paying for each new shape.",
    )
    harness.report(
        "The exact check of one sentence",
        ["Row", "Characters", "Queries", "Status", "Seconds"],
        exact_checks(Classifier.load(model, runtime), targets, checks),
        "Each sentence is checked by itself, tokenising included. A success ends a check early.",
    )
