"""The `subvert` command. Heavy imports wait until a command runs, so `--help` is quick."""

import io
import sys

import typer

from subvert.cli.commands import attack, harden, init, noise, train, tricks, try_text
from subvert.cli.gate import GateCommand, gate
from subvert.cli.saved import compare, export, measure, replay
from subvert.errors.messages import plain_errors
from subvert.scheduling.allocator import tune_memory

app = typer.Typer(
    help="Find the smallest text changes that fool a transformer classifier or tagger.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(attack)
app.command("try")(try_text)
app.command(cls=GateCommand)(gate)
for command in (noise, tricks, harden, measure, replay, export, compare, train, init):
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe may not encode all of the user's text
        sys.stdout.reconfigure(errors="backslashreplace")
    tune_memory()
    with plain_errors():
        app()
