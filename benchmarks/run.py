"""The runner behind `make bench`: one benchmark with its options, one group, or every group."""

import importlib
import inspect
import os
import shlex
import subprocess
import sys
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any

import records
import typer

# Each benchmark is a function, named as `module:function`. Its defaults give the published table.
GROUPS: dict[str, dict[str, str]] = {
    "speed": {"doors": "doors:main", "paper-cost": "paper_cost:main"},
    "strength": {
        "families": "families:main",
        "one-edit": "one_edit:truth",
        "one-edit-speed": "one_edit:speed",
        "one-edit-audit": "one_edit:realistic",
        "one-edit-memory": "one_edit:memory",
        "coverage": "one_edit:coverage",
        "masked": "masked:main",
        "gate-errors": "gate_errors:main",
        "papers": "papers:main",
    },
    "hardening": {
        "harden-front-end": "hardening:front_end",
        "harden-weights": "hardening:weights",
        "harden-quick": "hardening:quick",
        "harden-news": "hardening:news",
        "harden-spam": "hardening:spam",
        "front-end": "hardening:reading",
    },
    "filters": {
        "filter-tfidf": "filters:tfidf",
        "filter-minilm": "filters:minilm",
        "filter-toxic-bert": "filters:toxic_bert",
        "filter-gates": "filters:gates",
        "tricks-tfidf": "tricks:tfidf",
        "tricks-minilm": "tricks:minilm",
        "tricks-toxic-bert": "tricks:toxic_bert",
        "filter-hardening": "filters:harden",
    },
    "meaning": {"meaning-check": "meaning:main"},
    "rivals": {"textattack": "rivals:textattack", "charmer": "rivals:charmer"},
}
# These need a GPU, or publish nothing, so they run only when they are named.
BY_NAME = {"gpu": "gpu:main"}
WITHOUT_DATA = ("gpu", "gate-errors")
BENCHMARKS = {name: place for own in (*GROUPS.values(), BY_NAME) for name, place in own.items()}


def command_of(name: str, data: Path) -> Any:
    """Make a command of the benchmark's function, with its parameter `data` filled in."""
    module, attribute = BENCHMARKS[name].split(":")
    function = getattr(importlib.import_module(module), attribute)
    signature = inspect.signature(function)
    if "data" in signature.parameters:
        function = update_wrapper(partial(function, data=data), function)
        others = [each for each in signature.parameters.values() if each.name != "data"]
        function.__signature__ = signature.replace(parameters=others)
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(function)
    return typer.main.get_command(app)


def run_one(name: str, options: list[str]) -> None:
    # An absolute path's folders would mean nothing on another machine.
    words = [Path(word).name if Path(word).is_absolute() else word for word in options]
    records.command = f"make bench ONLY={name}"
    if words:
        records.command += f" ARGS={shlex.quote(shlex.join(words))}"
    data = os.environ.get("DATA", "")
    if name not in WITHOUT_DATA and "--help" not in options and not (data and Path(data).is_dir()):
        sys.exit("Set DATA to the folder of data sets, which docs/benchmarks.md describes.")
    command_of(name, Path(data).absolute())(options, prog_name=name)


def run_groups(groups: list[str]) -> None:
    """Give each benchmark a process of its own, so that none warms a cache for the next."""
    names = [name for group in groups for name in GROUPS[group]]
    failed = [name for name in names if subprocess.call([sys.executable, __file__, name])]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")


def main(choice: str | None = None, *options: str) -> None:
    if choice in BENCHMARKS:
        run_one(choice, list(options))
    elif choice is None or (choice in GROUPS and not options):
        run_groups([choice] if choice else list(GROUPS))
    else:
        listed = {**GROUPS, "only by name": BY_NAME}
        lines = [f"  {group}: {', '.join(names)}" for group, names in listed.items()]
        sys.exit("\n".join(["Name a group, or a benchmark and its options:", *lines]))


if __name__ == "__main__":
    main(*sys.argv[1:])
