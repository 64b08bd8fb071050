"""LanguageTool's local server: the real one, and the client's download with a stand-in for Java."""

import hashlib
import importlib
import io
import sys
import zipfile

import psutil
import pytest
import stub_server
from commands import ROOT

from subvert.errors import InputError
from subvert.metrics.languagetool import VERSION, count_errors

pytestmark = pytest.mark.exhaustive


@pytest.fixture
def download_lt():
    return importlib.import_module("language_tool_python.download_lt")


@pytest.fixture
def site(download_lt, monkeypatch, tmp_path):
    """Where the client downloads from. `starts()` gives the ids of the servers' processes."""
    (java := tmp_path / "java").write_text(
        f'#!/bin/sh\nexec "{sys.executable}" -S "{stub_server.__file__}" "$@"\n'
    )
    java.chmod(0o755)
    (starts := tmp_path / "starts").touch()
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as release:
        release.writestr(f"LanguageTool-{VERSION}/languagetool-server.jar", "a jar")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("STUB_STARTS", str(starts))
    monkeypatch.setenv("LTP_PATH", str(tmp_path / "downloads"))
    monkeypatch.setenv("LTP_DOWNLOAD_SHA256", hashlib.sha256(archive.getvalue()).hexdigest())
    with stub_server.serving({f"/LanguageTool-{VERSION}.zip": archive.getvalue()}) as server:
        monkeypatch.setattr(download_lt, "BASE_URL_NEW_RELEASES", server.url + "/")
        server.starts, server.archive = lambda: starts.read_text().split(), archive
        yield server


def test_the_real_server_counts_each_error(download_lt):
    installed = download_lt.LocalLanguageTool.get_installed_versions()
    if VERSION not in [release.version_name for release in installed]:
        pytest.skip("needs `make languagetool`")
    errors = {
        "She goes home every day.": 0,
        "She go home every day.": 1,
        "She goes home evrey day.": 1,
        "This is an test of the the checker.": 2,
        "": 0,
    }
    assert count_errors(list(errors), "local") == list(errors.values())


def test_maven_fetches_our_version():
    assert f"<version>{VERSION}</version>" in (ROOT / "tools/languagetool/pom.xml").read_text()


def test_one_server_starts_and_is_ended_and_the_download_is_kept(site):
    assert count_errors(["zz zz", "fine"], "local") == [2, 0]
    assert count_errors(["zz"], "local") == [1]
    assert len(site.asked) == 1 and len(site.starts()) == 2
    assert not any(psutil.pid_exists(int(pid)) for pid in site.starts())


def test_a_port_that_is_taken_costs_one_start(site, monkeypatch):
    monkeypatch.setenv("STUB_PORT", str(site.server_port))
    with pytest.raises(InputError, match=r"ended with 1.*Address already in use"):
        count_errors(["zz"], "local")
    assert len(site.starts()) == 1


def test_no_text_for_a_local_server_goes_to_a_proxy(site, monkeypatch):
    count_errors([], "local")
    with stub_server.serving() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert count_errors(["zz"], "local") == [1]
    assert proxy.asked == proxy.checked == []


def test_the_advice_for_a_failed_download_works(site, monkeypatch, tmp_path):
    site.files.clear()
    with pytest.raises(InputError, match=rf"Unpack {site.url}\S+zip in a folder, and set LTP_PATH"):
        count_errors(["zz"], "local")
    zipfile.ZipFile(site.archive).extractall(tmp_path / "by hand")
    monkeypatch.setenv("LTP_PATH", str(tmp_path / "by hand"))
    assert count_errors(["zz"], "local") == [1]


@pytest.mark.parametrize("version", ["11.0.2", "unreadable"])
def test_an_old_java_is_named(site, monkeypatch, version):
    monkeypatch.setenv("STUB_JAVA", version)
    with pytest.raises(InputError, match="Java 17 or later"):
        count_errors(["zz"], "local")
    assert site.starts() == site.asked == []


def test_the_client_knows_the_checksum_of_our_version(download_lt):
    assert VERSION in download_lt.EXPECTED_DOWNLOAD_SHA256
