"""One tiny workflow, here and on clusters. `make cluster` starts what these need."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import servers
from commands import ROOT, journal_with, snakemake, started, wait_for
from toy_files import write_rows

from subvert.workflow.scaffold import write_workflow

pytestmark = pytest.mark.cluster
QUICKLY = ["--seconds-between-status-checks", "1"]
TABLES = ("main", "proxy", "readers")


@pytest.fixture(scope="module")
def config(zoo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("given")
    data = {name: write_rows(folder / f"{name}.csv", "text", 160) for name in ("train", "test")}
    run = {"data": "toy", "victim": "given", "attack": "scalpel"}
    through_proxy = run | {"attack": "tpgd", "proxy": "proxy"}
    return {
        "threads": 1,
        "shard_rows": 80,
        "hardware": {"precision": "float64", "searches": 1},
        "metrics": {"similarity": zoo.base("bert")},
        "readers": {"raters": 1, "texts": 3},
        "datasets": {"toy": {"task": "text", **data, "rows": 160}},
        "models": {
            "given": {"checkpoint": zoo.trained("bert", "text")},
            "proxy": {"base": zoo.base("bert"), "data": "toy", "training": {"learning_rate": 6e-3}},
        },
        "attacks": {
            "scalpel": {"method": "scalpel", "budget": {"max_queries": 12}},
            "tpgd": {"method": "tpgd", "settings": zoo.quick_settings("tpgd"), "row_share": 0.05},
        },
        "tables": [
            {"name": "main", "title": "A", "columns": ["success", "similarity"], "runs": [run]},
            {"name": "proxy", "title": "B", "columns": ["words_changed"], "runs": [through_proxy]},
            {"name": "readers", "title": "C", "kind": "readers", "runs": [run]}
            | {"columns": ["reader_accuracy"]},
        ],
    }


@pytest.fixture(scope="module")
def local(config, tmp_path_factory):
    """The folder of a run on this machine, in which a made-up rating has come back."""
    folder = tmp_path_factory.mktemp("local")
    profile = ["--profile", ROOT / "workflow/profiles/local"]
    code, log = snakemake(folder, config, *profile)
    assert code == 0, log
    key = pd.read_parquet(folder / "results/readers/readers/key.parquet")
    (folder / "ratings/readers").mkdir(parents=True)
    key[["item", "label"]].to_csv(folder / "ratings/readers/made-up.csv", index=False)
    assert snakemake(folder, config, *profile)[0] == 0
    return folder


@pytest.fixture
def project(local, tmp_path):
    write_workflow(tmp_path / "project")
    shutil.copytree(local / "ratings", tmp_path / "project/ratings")
    return tmp_path / "project"


def assert_same_tables(results, local):
    for path in [*(f"tables/{name}" for name in TABLES), "runs/toy/given/scalpel/outcomes"]:
        frames = (pd.read_parquet(f / f"{path}.parquet") for f in (results, local / "results"))
        pd.testing.assert_frame_equal(*frames)
    assert "Raters: 1." in (results / "report.html").read_text("utf-8")


def test_slurm_gives_the_local_tables_though_a_job_is_cancelled(project, config, local):
    arguments = ["--profile", "workflow/profiles/slurm", *QUICKLY]
    arguments += ["--slurm-init-seconds-before-status-checks", "1"]
    with (
        (project / "log").open("w") as log,
        started(project, config, *arguments, stdout=log) as run,
    ):
        wait_for(
            lambda: run.poll() is not None or journal_with(10, project / "results/progress"), 900
        )
        queue = ["squeue", "--me", "--noheader", "--states=RUNNING", "--format=%i %k"]
        jobs = subprocess.check_output(queue, text=True).splitlines()
        attacks = [job.split()[0] for job in jobs if "attack_shard" in job]
        subprocess.run(["scancel", *attacks], check=True)
    log = (project / "log").read_text()
    assert run.returncode == 0 and "CANCELLED" in log, log
    assert "mem_mb=10000" in log and "group job" in log.lower()
    logs = project.glob("results/logs/attack/**/*.log")
    assert any("going on from" in path.read_text() for path in logs)
    assert_same_tables(project / "results", local)


def test_kubernetes_gives_the_local_tables_with_no_shared_files(project, config, local, zoo):
    assert not servers.missing_programs()
    folder = project.parent
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    download += ["--dest", folder / "node/wheels", "--constraint", ROOT / "constraints.txt"]
    subprocess.run([*download, "snakemake-storage-plugin-s3"], check=True)
    hidden = [project, local, zoo.folder, Path(config["datasets"]["toy"]["test"]).parent]
    with (
        servers.s3_server(folder) as (s3, environment),
        servers.api_server(folder) as (client, kubeconfig),
        servers.Node(client, folder / "node", hidden) as node,
    ):
        environment = os.environ | environment | {"KUBECONFIG": str(kubeconfig)}
        # The pods get no GPU here, so the node has those jobs run on the CPU.
        arguments = ["--profile", "workflow/profiles/kubernetes", *QUICKLY, "--retries", "0"]
        arguments += ["--resources", "gpu=4"]
        code, log = snakemake(project, config, *arguments, env=environment)
        assert code == 0, log + "".join(p.read_text() for p in folder.glob("node/*.log"))
        assert "Nothing to be done" in snakemake(project, config, *arguments, env=environment)[1]
        for item in s3.list_objects_v2(Bucket="subvert", Prefix="results/")["Contents"]:
            (folder / item["Key"]).parent.mkdir(parents=True, exist_ok=True)
            s3.download_file("subvert", item["Key"], folder / item["Key"])
    assert_same_tables(folder / "results", local)

    for pod in node.pods.values():
        (container,) = pod.containers
        limits, command = container.resources.limits, container.args[-1]
        wants_gpu = any(f"'{rule}:" in command for rule in ("train", "pilot", "attack_shard"))
        assert limits.get("nvidia.com/gpu") == ("1" if wants_gpu else None)
        assert {"cpu", "memory", "ephemeral-storage"} <= set(limits)
        assert container.image == "subvert:latest"
        assert environment["SNAKEMAKE_STORAGE_S3_SECRET_KEY"] not in command
