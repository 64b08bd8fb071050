"""Work for processes that a test kills or starves. They fork from one that has imported torch."""

import multiprocessing
import os
import resource
import sys

import torch

import subvert.api  # noqa: F401, so that no child waits for it
from subvert.cli import main
from subvert.training import checkpoints

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["disturbed", "transformers.models.bert.modeling_bert"])


def command(*words, errors=os.devnull, largest_file=None):
    """Starts `subvert`, with the test's cache."""
    arguments = (list(map(str, words)), str(errors), largest_file, os.environ["SUBVERT_CACHE"])
    process = FORKS.Process(target=_command, args=arguments)
    process.start()
    return process


def ended(process):
    process.join(300)
    return process.exitcode


def _command(words, errors, largest_file, cache):
    torch.set_num_threads(1)
    os.environ["SUBVERT_CACHE"] = cache
    checkpoints.SAVE_SECONDS = 0.05
    sys.argv = ["subvert", *words]
    if largest_file is not None:  # a write past it fails, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    with open(os.devnull, "w") as sys.stdout, open(errors, "w") as sys.stderr:  # noqa: PTH123
        main()
