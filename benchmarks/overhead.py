"""What the workflow adds to its attack jobs, in processor time.

    python benchmarks/overhead.py --configfile workflow/presets/cpu.yaml

The arguments are Snakemake's. What the shards need is built first, and is not counted.
"""

import re
import resource
import subprocess
import sys
from pathlib import Path

from harness import report

SNAKEMAKE = [sys.executable, "-m", "snakemake", "outcomes", "--cores", "all", *sys.argv[1:]]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


subprocess.run([*SNAKEMAKE, "--omit-from", "attack_shard"], check=True, capture_output=True)
before = children_seconds()
command = [*SNAKEMAKE, "--forcerun", "attack_shard"]
printed = subprocess.run(command, check=True, capture_output=True, text=True).stderr
everything = children_seconds() - before
logs = [Path(log).read_text("utf-8") for log in set(re.findall(r"log: (\S+/attack/\S+)", printed))]
loading, jobs = (
    sum(float(re.findall(rf"^([\d.]+) processor seconds{end}$", log, re.M)[0]) for log in logs)
    for end in (" to load", "")
)
parts = {
    "Snakemake, its checks of the inputs, and merging": everything - jobs,
    "Within the jobs: imports, models and one-off work": loading,
}
report(
    f"Overhead of {len(logs)} attack jobs, which took {jobs:.0f} processor seconds",
    ["Part", "Seconds", "Share of the jobs' time"],
    [[name, f"{seconds:.0f}", f"{seconds / jobs:.1%}"] for name, seconds in parts.items()],
)
