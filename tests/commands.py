"""Run the real Snakefile from a test."""

import subprocess
import sys
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "2"]


def snakemake(folder, config, *arguments, **options):
    """That of the folder, if it has a Snakefile, or else the checkout's."""
    with started(folder, config, *arguments, **options) as process:
        log = process.communicate()[0]
    return process.returncode, log


def started(folder, config, *arguments, **options):
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    own = [] if (folder / "Snakefile").exists() else ["-s", ROOT / "Snakefile"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*SNAKEMAKE, *own, *arguments], cwd=folder, **output | options)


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
