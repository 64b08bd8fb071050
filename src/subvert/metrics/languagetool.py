"""Count grammar errors with LanguageTool: its own local server, or one at the user's URL."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import IO
from urllib.parse import urlsplit

from filelock import FileLock

from subvert.errors import InputError, NotInstalled, first_line
from subvert.metrics.base import (
    Metric,
    MetricColumn,
    Successes,
    TextSettings,
    Values,
    changes,
)
from subvert.settings.base import option

LOCAL_SERVER = "local"
VERSION = "6.8"  # named here, since its rules decide the counts
_REQUESTS_AT_ONCE = 4
_SECONDS_TO_START = 300  # Java reads hundreds of files, perhaps from a shared disk
_LOOPBACK = "127.0.0.1"
_OR_A_URL = "or set metrics.languagetool to the URL of a running server"


class LanguageToolErrors(Metric):
    class Settings(TextSettings):
        model: str = option(
            LOCAL_SERVER,
            "`local`, or the URL of a server.",
            pattern=rf"^({LOCAL_SERVER}|https?://\S+)$",
        )

    columns = {"languagetool_errors": MetricColumn("LanguageTool Δerrors", "+.2f", best="lowest")}

    def measure(self, successes: Successes) -> Values:
        return changes(successes, lambda texts: count_errors(texts, self.settings.model))


def count_errors(texts: Sequence[str], server: str) -> list[int]:
    try:
        from language_tool_python import LanguageTool
    except ImportError as error:
        raise NotInstalled(
            "LanguageTool needs its client: in subvert's clone, pip install '.[languagetool]'"
        ) from error
    is_local = server == LOCAL_SERVER
    with _local_server() if is_local else nullcontext(server) as address:
        # The client joins its paths to the URL, which would drop a last part with no slash.
        url = address.rstrip("/").removesuffix("/v2") + "/"
        # The client would send even these texts to the proxy that `http_proxy` names.
        direct = {"http": ""} if urlsplit(url).hostname in (_LOOPBACK, "localhost") else None
        try:
            # One request a text: joined texts would be checked as one document.
            with (
                LanguageTool("en-US", remote_server=url, proxies=direct) as tool,
                ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool,
            ):
                return [len(matches) for matches in pool.map(tool.check, texts)]
        except Exception as error:
            remedy = (
                f"Its server may have run out of memory. Give the job more, {_OR_A_URL}."
                if is_local
                else "Check metrics.languagetool, and that the server is running."
            )
            raise InputError(
                f"LanguageTool ({server}) failed: {first_line(error)}\n{remedy}"
            ) from error


@contextmanager
def _local_server() -> Iterator[str]:
    """Start a server of our own, and yield its URL.

    The client could start it, on a port that may be taken. It then starts up to 917 more, each on
    another port, and waits for all of them on the first.
    """
    command = _server_command()
    with socket.create_server((_LOOPBACK, 0)) as listener:
        port = listener.getsockname()[1]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen([*command, "-p", str(port)], stdout=log, stderr=log) as process,
    ):
        try:
            _await_start(process, port, log)
            yield f"http://{_LOOPBACK}:{port}"
        finally:
            process.kill()


def _server_command() -> list[str]:
    """Build the command that starts the server, and download LanguageTool if it is missing."""
    from language_tool_python.download_lt import LocalLanguageTool, confirm_java_compatibility
    from language_tool_python.utils import get_language_tool_download_path

    try:
        confirm_java_compatibility(VERSION)
    except (Exception, SystemExit) as error:  # it exits on a version that it cannot read
        raise NotInstalled(
            f"LanguageTool needs Java 17 or later on the PATH. Install it, {_OR_A_URL}.\n"
            + first_line(error)
        ) from error
    release = LocalLanguageTool.from_version_name(VERSION)
    try:
        if release not in release.get_installed_versions():
            with FileLock(get_language_tool_download_path() / "lock"):  # jobs start together
                release.download()
        return release.get_server_cmd()
    except Exception as error:
        raise InputError(
            f"Cannot get LanguageTool {VERSION}: {first_line(error)}\n"
            f"Unpack {release.download_url} in a folder, and set LTP_PATH to the folder that then "
            f"holds LanguageTool-{VERSION}; or run `make languagetool` in subvert's clone; "
            f"{_OR_A_URL}."
        ) from error


def _await_start(process: subprocess.Popen[bytes], port: int, log: IO[str]) -> None:
    deadline = time.monotonic() + _SECONDS_TO_START
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((_LOOPBACK, port)) == 0:
                return
        time.sleep(0.1)
    log.seek(0)
    logged = [line.strip() for line in log if line.strip() and not line.startswith("\t")]
    ending = "gave no answer" if process.poll() is None else f"ended with {process.returncode}"
    raise InputError(
        f"LanguageTool's server {ending}. {' '.join(logged[-2:])}\nMend that, {_OR_A_URL}."
    )
