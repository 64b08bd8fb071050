"""Print results in the terminal. Users' text is never read as markup."""

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

import subvert
from subvert.records import Status
from subvert.reporting.excerpts import before_and_after, described_label
from subvert.reporting.sheet import Entry, Sheet
from subvert.text import show_invisible

_NO_RESULT = 3  # the gate's status for "inconclusive"


def summary(audit: "subvert.Audit") -> None:
    # Importing pandas would slow --help.
    from subvert.audit.describing import BOUNDS, HIDDEN_IF_ZERO, closing_lines

    console = _console()
    for run in audit.runs:
        table = Table(run.name, "")
        # Of several attacks, only their worst case holds all that verification has found.
        is_bound = audit.is_upper_bound or run is not audit.runs[-1]
        for key, cell in run.cells.items():
            if key in HIDDEN_IF_ZERO and cell.numbers[""] == 0:
                continue
            text = f"{BOUNDS[key]} {cell.text}" if is_bound and key in BOUNDS else cell.text
            table.add_row(cell.heading, text)
        table.add_row("Seconds", f"{run.record.seconds:.1f}")
        for name, seconds in run.record.one_off_seconds.items():
            table.add_row(f"Seconds for {name}", f"{seconds:.1f}")
        console.print(table)
        for line in audit.figures.attacks[run.name].remarks:
            console.print(show_invisible(line))
    for heading, text in closing_lines(audit.figures):
        console.print(show_invisible(f"{heading}: {text}"))
    console.print("Rates show counts and a 95% interval. Edits are a mean over successes.")
    console.print()
    step, caveats = audit.figures.next, [("Caveat", each) for each in audit.figures.caveats]
    for heading, sentence in [
        *audit.figures.conclusions.items(),
        *caveats,
        ("What to do", step.why),
    ]:
        console.print(Text.assemble((f"{heading}. ", "bold"), show_invisible(sentence)))
    if step.command:
        console.print(f"  {show_invisible(step.command)}", soft_wrap=True)


def exit_if_no_result(audit: "subvert.Audit") -> None:
    if not audit.has_result:
        reasons = audit.outcomes["reason"][audit.outcomes["status"] == Status.ERROR.value]
        cause = show_invisible(reasons.mode()[0])
        typer.echo(f"Error: There is no result, since the model kept failing: {cause}", err=True)
        raise typer.Exit(_NO_RESULT)


def sheet(shown: Sheet) -> None:
    console = _console()
    table = Table(*map(show_invisible, shown.headings), box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    for row in shown.entries:
        table.add_row(*(show_invisible(entry.text) for entry in row))
    for column in table.columns:
        column.overflow = "fold"
    console.print(table)
    for note in shown.notes:
        console.print(show_invisible(note))


def examples(audit: "subvert.Audit") -> None:
    from subvert.storage.frames import records_of  # importing pandas would slow --help

    console = _console()
    for outcome in records_of(audit.compact_outcomes):
        table = Table.grid(padding=(0, 2))
        label = show_invisible(described_label(outcome) or "no label")
        if outcome["status"] == Status.SUCCESS:
            before, after = before_and_after(outcome)
            table.add_row(label, _marked(before, "bold red underline"))
            answer = show_invisible(outcome["adversarial_prediction"])
            table.add_row(answer, _marked(after, "bold green underline"))
            edits = (
                f"{outcome['text'][edit['start'] : edit['end']]!r} → {edit['replacement']!r} "
                f"at {edit['start']}"
                for edit in outcome["edits"]
            )
            ending = f"edits: {outcome['edit_distance']:.0f} ({', '.join(edits)})"
        else:
            table.add_row(label, show_invisible(outcome["text"]))
            ending = f"{outcome['status']}: {outcome['reason'] or 'no attack was needed'}"
            if outcome["status"] == Status.FAILED:
                ending += f", and none of {outcome['edited_texts']:.0f} edited texts fools it"
                ending += f" (verified: {outcome['verified'] or 'no'})"
        console.print(table)
        ending = f"{outcome['attack']}, queries: {outcome['queries']}, {ending}"
        console.print(f"{show_invisible(ending)}\n", style="dim")


def _marked(entry: Entry, style: str) -> Text:
    parts = ((show_invisible(part), marked) for part, marked in entry.parts())
    return Text.assemble(*((part, style if marked else "") for part, marked in parts))


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)
