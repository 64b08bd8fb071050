"""The command, in a process that a test kills or starves."""

import os
import resource
import sys

import forks
from forks import ended

from subvert.cli import main
from subvert.training import checkpoints

__all__ = ["command", "ended", "run_command"]


def command(*words, errors=os.devnull, largest_file=None):
    """Starts `subvert`, with the test's environment."""
    return forks.start(_command, words, largest_file, log=errors)


def run_command(*words):
    """The exit code and the output of `subvert`, in a process of its own."""
    return forks.run(_main, words)


def _main(words):
    sys.argv = ["subvert", *map(str, words)]
    main()


def _command(words, largest_file):
    checkpoints.SAVE_SECONDS = 0.05
    if largest_file is not None:  # a write past it fails, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    with open(os.devnull, "w") as sys.stdout:  # noqa: PTH123
        _main(words)
