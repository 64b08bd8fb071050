"""The command, in a process that a test kills or starves."""

import os
import resource
import sys

import forks
from forks import ended

from subvert.cli import main
from subvert.training import checkpoints

__all__ = ["command", "ended"]


def command(*words, errors=os.devnull, largest_file=None):
    """Starts `subvert`, with the test's environment."""
    return forks.start(_command, list(map(str, words)), largest_file, log=errors)


def _command(words, largest_file):
    checkpoints.SAVE_SECONDS = 0.05
    sys.argv = ["subvert", *words]
    if largest_file is not None:  # a write past it fails, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    with open(os.devnull, "w") as sys.stdout:  # noqa: PTH123
        main()
