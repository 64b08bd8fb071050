"""Forked jobs, which can end within milliseconds."""

import subprocess
import sys

import pytest

# In a process of its own, since it changes Snakemake and starts a server.
PROGRAM = """
import subprocess, time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from snakemake.script import PythonScript
from subvert.workflow import forking

watch = forking.benchmarked
forking.benchmarked = lambda *arguments: time.sleep(0.3) or watch(*arguments)  # a busy machine
forking._PRELOADED[:] = ["torch", forking.__name__]
forking.fork_jobs(forking.MIN_JOBS, True, 1)
script = SimpleNamespace(
    conda_env=None, container_img=None, env_modules=None, threads=1, resources={}, bench_record=None
)

def exit_code(path):
    try:
        return PythonScript.execute_script(script, path) or 0
    except subprocess.CalledProcessError as error:
        return error.returncode

print(*ThreadPoolExecutor(8).map(exit_code, ["passes.py", "fails.py"] * 12))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked on Linux alone")
def test_quick_jobs_side_by_side_each_give_their_own_exit_code(tmp_path):
    (tmp_path / "passes.py").write_text("")
    (tmp_path / "fails.py").write_text("raise SystemExit(3)")
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.stdout.split() == ["0", "3"] * 12, done.stderr
