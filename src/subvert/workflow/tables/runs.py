"""The usual kind of table: a row for each run, and a column for each figure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from subvert.reporting import rates
from subvert.reporting.columns import ALWAYS_SHOWN
from subvert.reporting.measured import Measured
from subvert.reporting.rates import UNCOUNTED
from subvert.storage.metadata import RunMetadata
from subvert.workflow.tables import significance
from subvert.workflow.tables.columns import table_columns
from subvert.workflow.tables.grid import (
    Built,
    Cells,
    TableJob,
    Targets,
    block_of,
    computed_columns,
    lay_out,
)

_LEGEND = (
    "Targets are those that the victim first got right, of those sampled. Accuracy is over all "
    "sampled targets, success and costs over the right ones, and edits and text quality over the "
    "successes. In brackets is a 95% interval: Wilson's for rates, and a bootstrap for the rest. "
    "A target that was not attacked never counts as robust."
)


def run_table(job: TableJob) -> Built:
    columns, runs = computed_columns(job), job["runs"]
    definitions = table_columns()
    attacked = [run for run in runs if run["outcomes"]]
    columns = columns | {key: key for key in ALWAYS_SHOWN if attacked}
    cells: list[Cells] = []
    models: dict[str, str] = {}
    targets: list[Targets | None] = [None] * len(runs)
    uncounted = False
    read = {number: read_run(run) for number, run in enumerate(runs) if run.get("filled", True)}
    if job.get("same_rows"):
        read = _on_shared_rows(runs, read)
    for number, run in enumerate(runs):
        cells.append({})
        if measured := read.get(number):
            uncounted |= bool(run["outcomes"]) and not rates.has_evidence(measured.outcomes)
            targets[number] = count_targets(measured.outcomes) if run["outcomes"] else None
            models |= measured.metric_models
            keys = [k for k in columns.values() if k and (run["outcomes"] or k not in ALWAYS_SHOWN)]
            lacking = run.get("unmeasured", ())
            cells[-1] = {
                key: definitions[key](measured)
                for key in keys
                if definitions[key].source not in lacking
            }
    notes = [_LEGEND] if attacked else []
    if uncounted:
        notes.append(UNCOUNTED)
    if reference := job.get("test_against"):
        _add_tests(runs, read, cells, reference)
        titles = (run.get("title") for run in runs if run["attack"] == reference)
        notes.append(significance.legend(next(filter(None, titles), reference)))
    notes, subjects = [*notes, *caveats(attacked)], [read.get(n) for n in range(len(runs))]
    built = lay_out(job, cells, columns, definitions, notes, targets=targets, subjects=subjects)
    return replace(built, metric_models=models)


def _on_shared_rows(runs: Sequence[TableJob], read: dict[int, Measured]) -> dict[int, Measured]:
    """Narrow each run to the fewest of its rows that another run of its attack has.

    Those are its own victim's runs if it has several, as in an ablation, and else any victim's.
    """
    rows = {n: set(measured.outcomes["row"]) for n, measured in read.items() if runs[n]["outcomes"]}
    kinds = {n: (runs[n]["data"], runs[n]["attack"]) for n in rows}
    narrowed = dict(read)
    for number, own in rows.items():
        alike = [n for n in rows if kinds[n] == kinds[number]]
        same_victim = [n for n in alike if runs[n]["victim"] == runs[number]["victim"]]
        parts = (
            rows[n] for n in (same_victim if len(same_victim) > 1 else alike) if rows[n] <= own
        )
        narrowed[number] = read[number].on_rows(min(parts, key=len))
    return narrowed


def count_targets(outcomes: pd.DataFrame) -> Targets:
    success = rates.success_rate(outcomes)
    return Targets(rates.labelled_count(outcomes), success.total, success.count)


def read_run(run: TableJob) -> Measured:
    outcomes = Path(run["outcomes"]) if run["outcomes"] else None
    measured = Measured.read(outcomes, {name: Path(path) for name, path in run["metrics"].items()})
    measured = replace(measured, piece_length=run.get("length"))
    several = outcomes and len(RunMetadata.read(outcomes).attacks) > 1
    return measured.worst_case() if several else measured


def caveats(runs: Iterable[TableJob]) -> list[str]:
    """Collect the attacks' caveats, such as their stand-ins, with the victims that they concern."""
    victims: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for run in runs:
        attacks = RunMetadata.read(Path(run["outcomes"])).attacks
        said = [text for attack in attacks.values() for text in attack.caveats]
        if len(attacks) > 1:
            said = [
                f"The worst case over {', '.join(attacks)}, in that order, with all their costs."
            ]
            said += [f"({n}) {text}" for n, attack in attacks.items() for text in attack.caveats]
        for text in said:
            victims[run.get("title") or run["attack"], text][run["victim"]] = None
    sharing: dict[tuple[str, str], list[str]] = defaultdict(list)  # the attacks that said the same
    for (attack, text), on in victims.items():
        sharing[", ".join(on), text].append(attack)
    notes: dict[str, list[str]] = defaultdict(list)
    for (where, text), names in sharing.items():
        notes[f"{', '.join(names)} on {where}"].append(text)
    return [f"{whose}: {' '.join(texts)}" for whose, texts in notes.items()]


def _add_tests(
    runs: Sequence[TableJob], read: Mapping[int, Measured], cells: Sequence[Cells], attack: str
) -> None:
    """Give each cell the p-value of its difference from the named attack's, in the same block."""
    definitions, attacked = table_columns(), [n for n in read if runs[n]["outcomes"]]
    references = {block_of(runs[n]): n for n in reversed(attacked) if runs[n]["attack"] == attack}
    for number in attacked:
        reference = references.get(block_of(runs[number]), number)
        for key in cells[number].keys() & cells[reference].keys() if reference != number else ():
            if (values := definitions[key].per_target) and (
                found := significance.paired_difference(
                    values(read[number]), values(read[reference])
                )
            ):
                cells[number][key].numbers["_p"] = found.p
