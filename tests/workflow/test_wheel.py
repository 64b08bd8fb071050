"""The built package, away from the checkout."""

import os
import subprocess
import sys
import zipfile

from commands import ROOT


def test_a_wheel_holds_the_workflow_and_the_sample(tmp_path):
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        tmp_path,
    ]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")

    def run(*words, folder=tmp_path):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "HF_HUB_OFFLINE": "1"}
        command = [sys.executable, "-m", *words]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    assert run("subvert", "init", "new").returncode == 0
    planned = run("snakemake", "--cores", "2", "--dry-run", folder=tmp_path / "new")
    assert planned.returncode == 0, planned.stderr
    assert (tmp_path / "site/subvert/bundled/sample/snips/test.parquet").exists()
    assert "workflow specific profile" in planned.stderr
    assert (tmp_path / "site/subvert/reporting/templates/audit.js").exists()

    (tmp_path / "new/config.yaml").write_text("mine")
    again = run("subvert", "init", "new")
    assert (again.returncode, (tmp_path / "new/config.yaml").read_text()) == (2, "mine")
