"""Run the real Snakefile from a test."""

import multiprocessing
import os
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
    """Snakemake's own command. It writes each job's script as ever, and a fork runs it."""
    from snakemake.cli import main
    from snakemake.script import PythonScript

    def execute_script(script, path, edit=False):
        began = time.monotonic()
        code = parents.submit(_run_job, path, Path.cwd(), dict(os.environ)).result()
        if script.bench_record is not None:
            script.bench_record.running_time = time.monotonic() - began
        if code:
            raise subprocess.CalledProcessError(code, path)

    # The jobs' parents fork now, so that a job inherits neither Snakemake's threads nor its state.
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("fork")) as parents:
        parents.submit(int).result()
        PythonScript.execute_script = execute_script
        sys.argv = ["snakemake", "--cores", str(CORES), *words]
        main()


def _run_job(script, folder, variables):
    os.chdir(folder)
    os.environ.update(variables)
    job = multiprocessing.get_context("fork").Process(target=forks.run_script, args=(script,))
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
