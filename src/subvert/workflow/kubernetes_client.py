"""Keep one pod's failure, or one refused request, from ending a workflow on Kubernetes.

snakemake-executor-plugin-kubernetes 0.5 watches its jobs in one thread. An error from the API ends
that thread and the workflow with it, whatever `retries` says. An error about a job's status drops
the job instead, and the workflow waits for ever. So the client's errors become answers here.
"""

import logging
import sys
from collections.abc import Callable
from functools import cache, wraps
from http import HTTPStatus
from typing import Any

_LOG = logging.getLogger(__name__)


def mend_kubernetes_client() -> None:
    if "snakemake_executor_plugin_kubernetes" in sys.modules:  # Snakemake loads all that it finds
        _mend()


@cache
def _mend() -> None:
    from kubernetes import client

    core, batch = client.CoreV1Api, client.BatchV1Api
    running, no_pods = client.V1Job(status=client.V1JobStatus()), client.V1PodList(items=[])
    _answer(core, "read_namespaced_pod_log", lambda error: f"The pod's log is lost: {error.body}")
    # To the plugin, None is a job that has gone, which it counts as failed.
    _answer(batch, "read_namespaced_job_status", lambda error: running if _is_busy(error) else None)
    _answer(core, "list_namespaced_pod", lambda error: no_pods)  # the job's status is enough
    for api, method in ((core, "delete_namespaced_pod"), (batch, "delete_namespaced_job")):
        _answer(api, method, _not_deleted)


def _answer(api: type, method: str, instead: Callable[[Any], Any]) -> None:
    from kubernetes.client import ApiException

    call = getattr(api, method)

    @wraps(call)
    def mended(*arguments: Any, **options: Any) -> Any:
        # The plugin asks for the log of a container's previous run. Its pods never restart, so
        # the kubelet always refuses.
        options.pop("previous", None)
        try:
            return call(*arguments, **options)
        except ApiException as error:
            if error.status == HTTPStatus.UNAUTHORIZED:  # the plugin logs in again
                raise
            return instead(error)

    setattr(api, method, mended)


def _is_busy(error: Any) -> bool:
    return error.status == HTTPStatus.TOO_MANY_REQUESTS or error.status >= 500


def _not_deleted(error: Any) -> None:
    if error.status != HTTPStatus.NOT_FOUND:
        _LOG.warning("A job or pod was not deleted. `kubectl get jobs` lists them. %s", error.body)
