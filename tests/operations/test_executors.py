"""The real Slurm and Kubernetes plugins, against stubs of what they call."""

import asyncio
import json
import os
import sys
import threading
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import stub_server
from commands import snakemake

from subvert.workflow import kubernetes_client
from subvert.workflow.scaffold import write_workflow

pytestmark = pytest.mark.exhaustive

PROBE = """
rule probe:
    output: "seen"
    threads: THREADS
    resources: gpu=GPUS
    shell: "echo {threads} {resources.gpu} > {output}"

onsuccess:
    from kubernetes.client import CoreV1Api
    print("mended:", hasattr(CoreV1Api.read_namespaced_pod_log, "__wrapped__"))
"""
# As Slurm does, it confines the step to the CPUs that were asked for.
SRUN = """
import os, sys
flags = dict(a.partition("=")[::2] for a in sys.argv[1 : sys.argv.index(sys.executable)])
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(flags["--cpus-per-task"])])
os.execv(sys.executable, sys.argv[sys.argv.index(sys.executable) :])
"""


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="needs two Linux CPUs")
def test_a_slurm_step_gets_the_threads_and_the_gpu_that_were_asked_for(zoo, tmp_path):
    pytest.importorskip("snakemake_executor_plugin_slurm_jobstep")
    pytest.importorskip("snakemake_executor_plugin_kubernetes")
    write_workflow(project := tmp_path / "project")
    with (project / "Snakefile").open("a") as snakefile:
        snakefile.write(PROBE)
    (tmp_path / "srun").write_text(f"#!{sys.executable}{SRUN}")
    (tmp_path / "srun").chmod(0o755)
    run = {"data": "toy", "victim": "new", "attack": "scalpel"}
    config = {
        "threads": "half",
        "datasets": {"toy": {"task": "text", "train": "sample:dbpedia/test", "rows": 100}},
        "models": {"new": {"base": zoo.base("bert"), "data": "toy"}},
        "attacks": {"scalpel": {"method": "scalpel"}},
        "tables": [{"name": "main", "title": "A", "columns": ["success"], "runs": [run]}],
    }
    config["datasets"]["toy"]["test"] = "sample:dbpedia/test"
    arguments = ["seen", "--executor", "slurm-jobstep", "--jobs", "1", "--cores", "4"]
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    arguments += ["--resources", "gpu=4"]
    code, log = snakemake(project, config, *arguments, fresh=True, env=environment)
    assert code == 0, log
    assert (project / "seen").read_text() == "2 1\n"
    assert "mended: True" in log and "too few rows to keep a GPU busy" in log


class Api(stub_server.Handler):
    """One job, whose pod has ended. `refused` has a status for some kinds of request."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        kind = "delete" if self.command == "DELETE" else path.rpartition("/")[2]
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        ended = {"terminated": {"exitCode": self.server.exit_code}}
        container = {"name": "snakemake", "state": ended, "restartCount": 0, "ready": False}
        container |= {"image": "subvert", "imageID": ""}
        pod = {"metadata": {"name": "pod"}, "status": {"containerStatuses": [container]}}
        job = {"status": {"failed" if self.server.exit_code else "succeeded": 1}}
        body = {"status": job, "pods": {"items": [pod]}, "log": "Killed", "delete": {}}[kind]
        status = self.server.refused.get(kind, 200)
        if "previous=true" in query.lower():
            status, body = 400, 'previous terminated container "snakemake" in pod "pod" not found'
        elif status != 200:
            body = {"kind": "Status", "message": "refused"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_DELETE = do_GET


@pytest.fixture
def watch(monkeypatch, tmp_path):
    """What the plugin makes of the job in one round of its checks. The client is mended anew."""
    plugin = pytest.importorskip("snakemake_executor_plugin_kubernetes")
    from kubernetes import client

    for name in ("CoreV1Api", "BatchV1Api"):
        monkeypatch.setattr(client, name, type(name, (getattr(client, name),), {}))
    kubernetes_client._mend.cache_clear()

    def check(exit_code, **refused):
        with stub_server.serving(handler=Api) as server:
            server.exit_code, server.refused = exit_code, refused
            api = client.ApiClient(client.Configuration(host=server.url))
            executor = plugin.Executor.__new__(plugin.Executor)
            vars(executor).update(
                kubeapi=client.CoreV1Api(api),
                batchapi=client.BatchV1Api(api),
                workflow=SimpleNamespace(executor_settings=plugin.ExecutorSettings()),
                **{"namespace": "default", "log_path": tmp_path, "lock": threading.Lock()},
                **{name: Mock() for name in ("logger", "report_job_error", "report_job_success")},
                status_rate_limiter=nullcontext(),
            )

            async def active():
                job = SimpleNamespace(external_jobid="job")
                return [each async for each in executor.check_active_jobs([job])]

            found = {"active": asyncio.run(active()), "failed": executor.report_job_error.called}
            found["succeeded"] = executor.report_job_success.called
            return [name for name, holds in found.items() if holds]

    return check


def test_the_kubernetes_plugin_still_needs_mending(watch):
    """If this fails, the plugin has changed, and workflow/kubernetes_client.py may be spare."""
    with pytest.raises(Exception, match="previous terminated container"):
        watch(137)
    assert watch(0, status=404) == []  # so the workflow would wait for ever


@pytest.mark.parametrize(
    ("exit_code", "refused", "expected"),
    [
        (0, {}, "succeeded"),
        (137, {}, "failed"),
        (137, {"log": 500}, "failed"),  # its node has gone
        (137, {"log": 404}, "failed"),
        (0, {"status": 404}, "failed"),  # someone deleted the job
        (0, {"status": 503, "pods": 503}, "active"),
        (0, {"status": 429}, "succeeded"),  # as its pod shows
        (137, {"pods": 503}, "failed"),
        (0, {"delete": 500}, "succeeded"),
    ],
)
def test_kubernetes_reports_each_job_so_that_it_can_be_retried(watch, exit_code, refused, expected):
    kubernetes_client.mend_kubernetes_client()
    assert watch(exit_code, **refused) == [expected]


def test_a_failed_pods_log_is_kept(watch, tmp_path):
    kubernetes_client.mend_kubernetes_client()
    watch(137)
    assert (tmp_path / "job.log").read_text() == "Killed\n"
