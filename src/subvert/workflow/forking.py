"""Start a local run's jobs as forks of one process that has imported the libraries.

A new interpreter takes seconds to import torch, which is more than most small jobs' work.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import threading
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from typing import Any
from unittest import mock

from snakemake.benchmark import benchmarked
from snakemake.script import PythonScript

MIN_JOBS = 6  # for which the one slow import pays
_THREAD_COUNTS = [f"{library}_NUM_THREADS" for library in ("OMP", "MKL", "OPENBLAS", "NUMEXPR")]
_PRELOADED = [
    *("snakemake.cli", "snakemake.script", "pandas", "pyarrow.parquet", "scipy.stats", "pydantic"),
    *("torch", "torch._dynamo", "matplotlib.figure", "transformers.models.auto.tokenization_auto"),
    *("transformers.models.auto.modeling_auto", "transformers.modeling_utils", __name__),
    *("transformers.models.bert.modeling_bert", "transformers.models.bert.tokenization_bert"),
    *(f"subvert.workflow.steps.{step}" for step in ("attack", "measure", "merge", "train")),
    "subvert.workflow.tables.build",
]
# Starting a job reads the exit codes of the others. If two threads read one, the second gets 255.
_EXIT_CODES = threading.Lock()


def fork_jobs(count: int, is_local: bool, threads: int) -> None:
    """Make Snakemake fork its jobs, if they run on this CPU. CUDA does not survive a fork."""
    is_wanted = os.environ.get("SUBVERT_FORK_JOBS") != "0" and count >= MIN_JOBS
    if not (is_wanted and is_local and sys.platform == "linux"):
        return
    context, usual = multiprocessing.get_context("forkserver"), PythonScript.execute_script
    context.set_forkserver_preload(_PRELOADED)
    with mock.patch.dict(os.environ, dict.fromkeys(_THREAD_COUNTS, str(threads))):
        forkserver.ensure_running()

    def execute_script(script: Any, path: str, edit: bool = False) -> None:
        if script.conda_env or script.container_img or script.env_modules:
            return usual(script, path, edit)
        variables = os.environ | dict.fromkeys(_THREAD_COUNTS, str(script.threads))
        variables["TMPDIR"] = script.resources.get("tmpdir") or variables.get("TMPDIR", "")
        waits, go = context.Pipe(duplex=False)
        job = context.Process(target=_run, args=(path, variables, script.threads, waits))
        with _EXIT_CODES:
            job.start()
        with waits, go, benchmarked(job.pid, script.bench_record):
            go.send(None)  # only now, since Snakemake fails to watch a job that has ended
            wait([job.sentinel])
        with _EXIT_CODES:
            job.join()
        if job.exitcode:
            raise subprocess.CalledProcessError(job.exitcode, path)
        return None

    PythonScript.execute_script = execute_script


def _run(path: str, variables: dict[str, str], threads: int, waits: Connection) -> None:
    waits.recv()
    os.environ.update(variables)
    sys.modules["torch"].set_num_threads(threads)
    sys.argv = [path]
    runpy.run_path(path, run_name="__main__")
