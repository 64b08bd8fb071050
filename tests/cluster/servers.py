"""A real Kubernetes API and a real S3 server on loopback, and a stand-in for a node."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import threading
from base64 import b64decode
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from commands import wait_for

PROGRAMS = ("etcd", "kube-apiserver", "minio", "unshare", "openssl")


def missing_programs():
    return [name for name in PROGRAMS if not shutil.which(name)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def succeeds(call):
    with suppress(Exception):
        call()
        return True
    return False


@contextmanager
def serving(folder, *command, **environment):
    with (folder / f"{command[0]}.log").open("w") as log:
        output = {"stdout": log, "stderr": log}
        with subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, **output
        ) as server:
            try:
                yield
            finally:
                server.kill()


@contextmanager
def s3_server(folder):
    """Gives a client, and the environment that points Snakemake at the server."""
    import boto3

    address, user, password = f"127.0.0.1:{free_port()}", "subvert", secrets.token_hex()
    settings = {"ROOT_USER": user, "ROOT_PASSWORD": password, "BROWSER": "off", "UPDATE": "off"}
    settings = {f"MINIO_{key}": value for key, value in settings.items()}
    with serving(folder, "minio", "server", "buckets", "--address", address, **settings):
        keys = {"aws_access_key_id": user, "aws_secret_access_key": password}
        client = boto3.client("s3", "us-east-1", endpoint_url=f"http://{address}", **keys)
        wait_for(lambda: succeeds(lambda: client.create_bucket(Bucket="subvert")), 60)
        told = {"ENDPOINT_URL": f"http://{address}", "ACCESS_KEY": user, "SECRET_KEY": password}
        yield client, {f"SNAKEMAKE_STORAGE_S3_{key}": value for key, value in told.items()}


@contextmanager
def api_server(folder):
    """Gives a client, and the path of a kubeconfig."""
    import kubernetes

    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key.pem", "2048"], check=True)
    etcd = [f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [f"--listen-peer-urls={peers}"]
    api = [f"--etcd-servers={store}", "--bind-address=127.0.0.1", f"--secure-port={port}"]
    api += ["--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--cert-dir=."]
    api += ["--token-auth-file=tokens.csv", "--service-account-issuer=subvert"]
    api += ["--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem"]
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    (kubeconfig := folder / "kubeconfig").write_text(
        yaml.safe_dump(
            {
                "current-context": "test",
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "clusters": [{"name": "test", "cluster": cluster}],
                "users": [{"name": "test", "user": {"token": token}}],
            }
        )
    )
    with serving(folder, "etcd", *etcd), serving(folder, "kube-apiserver", *api):
        wait_for((folder / "apiserver.crt").exists, 60)
        client = kubernetes.config.new_client_from_config(str(kubeconfig))
        core = kubernetes.client.CoreV1Api(client)
        wait_for(lambda: succeeds(lambda: core.read_namespace("default")), 120)
        yield client, kubeconfig


class Node(threading.Thread):
    """Runs each job's command in an empty folder, with the `hidden` folders out of its sight."""

    def __init__(self, client, folder, hidden):
        import kubernetes

        super().__init__(daemon=True)
        self._core = kubernetes.client.CoreV1Api(client)
        self._batch = kubernetes.client.BatchV1Api(client)
        self._folder, self._hidden, self._stopped = folder, hidden, threading.Event()
        self.pods = {}  # each job's specification, as the API has accepted it

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self.join()

    def run(self):
        while not self._stopped.wait(0.3):
            for job in self._batch.list_namespaced_job("default").items:
                if (name := job.metadata.name) not in self.pods:
                    self.pods[name] = job.spec.template.spec
                    failed = self._run(name, job.spec.template.spec.containers[0])
                    status = {"status": {"failed" if failed else "succeeded": 1}}
                    self._batch.patch_namespaced_job_status(name, "default", status)

    def _run(self, name, container):
        (folder := self._folder / name).mkdir(parents=True)
        environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "HOME": str(folder)}
        # As in the Dockerfile
        environment |= {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1"}
        environment["PIP_FIND_LINKS"] = str(self._folder / "wheels")
        for variable in container.env:
            place = variable.value_from.secret_key_ref
            secret = self._core.read_namespaced_secret(place.name, "default")
            environment[variable.name] = b64decode(secret.data[place.key]).decode()
        environment["SUBVERT_GPUS"] = "0"  # it has none, and a job that asked for one would stop
        hide = "".join(f'mount -t tmpfs none "{path}" && ' for path in self._hidden)
        command = ["unshare", "--mount", "sh", "-c", hide + 'exec "$@"', "sh"]
        command += [*container.command, *container.args]
        with (self._folder / f"{name}.log").open("w") as log:
            return subprocess.call(command, cwd=folder, env=environment, stdout=log, stderr=log)
