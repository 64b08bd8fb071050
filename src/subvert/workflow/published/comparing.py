"""Compare repeated runs with their published records."""

from pathlib import Path

from subvert.errors import InputError, listing
from subvert.records import Status
from subvert.reporting.cells import Cell, mean_cell
from subvert.reporting.columns import run_columns
from subvert.reporting.measured import Measured
from subvert.workflow.plan import WorkflowPlan
from subvert.workflow.published.folder import Part

_TARGET = ["attack", "row", "token_start"]


def runs_to_compare(plan: WorkflowPlan) -> list[str]:
    """List the config's runs, and refuse any that has no published record."""
    part = Part(Path(plan.config.published))
    names = list(dict.fromkeys(row.name for row in plan.config.filled_rows if row.run))
    if missing := [name for name in names if name not in part.config.only]:
        raise InputError(
            f"There is no published record of {listing(missing)}. Give --configfile "
            f"{part.config_file} or that of another part, and name one of its runs with "
            "--config only=NAME."
        )
    return names


def compare(plan: WorkflowPlan) -> str:
    """Report each run beside its record. A figure outside its published interval is an error."""
    records, lines, outside = Part(Path(plan.config.published)).records, [], []
    for name in runs_to_compare(plan):
        old, new = (Measured.read(Path(p.outcomes(name)), {}) for p in (records, plan.paths))
        both = old.outcomes.merge(new.outcomes, on=_TARGET)
        same = sum(
            row.status_x == row.status_y and list(row.edits_x) == list(row.edits_y)
            for row in both.itertuples()
        )
        lines.append(
            f"{name}: {same} of {len(old.outcomes)} targets have the same status and edits"
        )
        for (heading, was), now in zip(_figures(old).items(), _figures(new).values(), strict=True):
            agrees = _agrees(was, now)
            outside += [] if agrees else [f"{heading} of {name}"]
            verdict = "agrees" if agrees else "DIFFERS"
            published = f"{was.text} {was.detail}".strip()
            lines.append(f"  {heading}: {now.text}, published {published}: {verdict}")
    if outside:
        raise InputError(
            "\n".join([*lines, f"Outside the published interval: {listing(outside)}."])
        )
    return "\n".join(lines)


def _figures(run: Measured) -> dict[str, Cell]:
    cells = (run_columns()[key](run) for key in ("clean_accuracy", "success", "queries", "work"))
    edits = run.outcomes["edit_distance"][run.outcomes["status"] == Status.SUCCESS.value]
    return {cell.heading: cell for cell in cells} | {"Edits": mean_cell(edits, ".2f")}


def _agrees(was: Cell, now: Cell) -> bool:
    value, low, high = now.numbers[""], was.numbers["_low"], was.numbers["_high"]
    if value is None or low is None or high is None:
        return value == was.numbers[""]
    return low - 1e-9 <= value <= high + 1e-9
