"""Run the real Snakefile from a test."""

import io
import multiprocessing
import os
import runpy
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import forks
import yaml

ROOT = Path(__file__).parents[1]
CORES = 2
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", str(CORES)]
_PREFLIGHT = "subvert.workflow.preflight"


def snakemake(folder, config, *arguments, fresh=False, env=None):
    """The exit code and the output, with the folder's Snakefile, or else the checkout's.

    Snakemake and each of its jobs is a fork (see forks.py). With `fresh`, or with the variable
    SUBVERT_TEST_FRESH, each is a new interpreter, as for a user: that costs seconds a job.
    """
    if fresh or os.environ.get("SUBVERT_TEST_FRESH"):
        with started(folder, config, *arguments, env=env) as process:
            log = process.communicate()[0]
        return process.returncode, log
    return forks.run(_with_forked_jobs, _words(folder, config, arguments), cwd=folder, env=env)


def started(folder, config, *arguments, **options):
    """In a new interpreter."""
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = [*SNAKEMAKE, *_words(folder, config, arguments)]
    return subprocess.Popen(command, cwd=folder, **output | options)


def forked(folder, config, *arguments):
    """For a test that kills it. Its process group holds its jobs."""
    return forks.start(_with_forked_jobs, _words(folder, config, arguments), cwd=folder)


def _words(folder, config, arguments):
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    own = [] if (folder / "Snakefile").exists() else ["-s", ROOT / "Snakefile"]
    return [str(word) for word in (*own, *arguments)]


def _with_forked_jobs(words):
    """Snakemake's own command. It writes each job's script as ever, and a fork runs it.

    So does the check of the inputs, which the workflow starts as a process of its own.
    """
    from snakemake.cli import main
    from snakemake.script import PythonScript

    os.environ["SUBVERT_FORK_JOBS"] = "0"  # the workflow's own server would import torch again

    def in_a_fork(*call):
        return parents.submit(_fork, call, Path.cwd(), dict(os.environ)).result()

    def run(command, *arguments, usual=subprocess.run, **options):
        if command[:3] != [sys.executable, "-m", _PREFLIGHT]:
            return usual(command, *arguments, **options)
        code = in_a_fork(_preflight, command[3:], options["input"])
        return subprocess.CompletedProcess(command, code)

    def execute_script(script, path, edit=False):
        began = time.monotonic()
        code = in_a_fork(forks.run_script, path)
        if script.bench_record is not None:
            script.bench_record.running_time = time.monotonic() - began
        if code:
            raise subprocess.CalledProcessError(code, path)

    # The jobs' parents fork now, so that a job inherits neither Snakemake's threads nor its state.
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("fork")) as parents:
        parents.submit(int).result()
        PythonScript.execute_script, subprocess.run = execute_script, run
        sys.argv = ["snakemake", "--cores", str(CORES), *words]
        main()


def _preflight(words, config):
    sys.argv, sys.stdin = [_PREFLIGHT, *words], io.StringIO(config)
    sys.modules.pop(_PREFLIGHT, None)
    runpy.run_module(_PREFLIGHT, run_name="__main__")


def _fork(call, folder, variables):
    os.chdir(folder)
    os.environ.update(variables)
    job = multiprocessing.get_context("fork").Process(target=call[0], args=call[1:])
    job.start()
    job.join()
    return job.exitcode


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def journal_with(lines, folder):
    """Of a shard that has finished at least so many outcomes."""
    for path in folder.glob("*/progress.jsonl"):
        try:
            if path.read_bytes().count(b"\n") > lines:
                return path
        except FileNotFoundError:  # its shard has just ended
            continue
    return None
