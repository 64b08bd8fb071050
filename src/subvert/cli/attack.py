"""The arguments of `subvert attack`."""

from pathlib import Path
from typing import Annotated

import typer

from subvert.cli import options
from subvert.errors import InputError
from subvert.settings.catalogue import (
    ATTACKS,
    DEFAULT_ATTACK,
    attack_entry,
    cheapest_first,
    resolve_attack,
)
from subvert.settings.run import Budget, Hardware


def attack(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="The victim: a hub id or a folder.")
    ],
    data: options.Data,
    out: Annotated[Path, typer.Option(help="The folder for outcomes.parquet.")],
    attacks: Annotated[
        list[str] | None,
        typer.Option(
            "--attack", help=f"{', '.join(ATTACKS)}. May be repeated. Default: {DEFAULT_ATTACK}."
        ),
    ] = None,
    proxy: Annotated[
        str | None, typer.Option(help="A model whose gradients stand in for the victim's.")
    ] = None,
    limit: options.Limit = None,
    seed: options.Seed = 0,
    max_queries: Annotated[int | None, typer.Option(min=0, help="Cap on queries a target.")] = None,
    max_edits: Annotated[int | None, typer.Option(min=0, help="Cap on edit distance.")] = None,
    assignments: options.Assignments = None,
    edit_premise: Annotated[
        bool, typer.Option("--edit-premise", help="In pairs, freeze the hypothesis instead.")
    ] = False,
    split: options.Split = "test",
    device: options.Device = None,
    precision: options.Precision = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace outcomes made with other settings.")
    ] = False,
    metrics: options.Metrics = None,
    check_meaning: Annotated[
        bool, typer.Option(help="Report how many of the successes kept the meaning.")
    ] = True,
    keep_meaning: Annotated[
        bool, typer.Option("--keep-meaning", help="Search on until a success keeps the meaning.")
    ] = False,
    worst_case: Annotated[
        bool,
        typer.Option("--worst-case", help="Cheapest attack first, each on what is still unbroken."),
    ] = False,
) -> None:
    """Attack a model on a file, and write one outcome for each attack and target."""
    from subvert.data.examples import read_corpus

    names = list(dict.fromkeys(name.lower() for name in attacks or [DEFAULT_ATTACK]))
    names = cheapest_first(names) if worst_case else names
    entries = [attack_entry(name) for name in names]
    if proxy and all(entry.proxy == "unused" for entry in entries):
        raise InputError(
            f"{', '.join(names)} uses no proxy. Drop --proxy, or use scalpel, tpgd or gbda."
        )
    overrides = options.parse_overrides(assignments or [], [*names, options.METRICS_KEY])
    models = options.metric_models(overrides)
    # A metric that the user names, sets up or depends on must run. The default check need not.
    asked = [*(metrics or []), *overrides[options.METRICS_KEY], *["meaning"] * keep_meaning]
    required = options.chosen_metrics(asked, models)
    optional = options.chosen_metrics(
        ["meaning"] * (check_meaning and "meaning" not in required), models
    )
    hardware = Hardware.parse({"device": device, "precision": precision})
    corpus = read_corpus(data, split)
    settings = {
        name: resolve_attack(name, overrides[name], corpus.task, bool(proxy)) for name in names
    }

    from subvert.cli.audit import Audit, run_audit  # torch loads only once the cheap checks pass

    budget = Budget(max_queries=max_queries, max_edits=max_edits)
    meaning = models.meaning if keep_meaning else None
    audit = Audit(
        model,
        proxy,
        settings,
        budget,
        limit,
        seed,
        edit_premise,
        meaning,
        worst_case,
        required,
        optional,
    )
    run_audit(audit, corpus, out, hardware, overwrite)
