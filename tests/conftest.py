"""Torch is not imported at the top: xdist's controller would wait for it, and runs no test."""

import gc
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("manual")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ["OMP_NUM_THREADS"] = "1"  # tiny models lose more to thread hand-over than they gain
os.environ["TOKENIZERS_PARALLELISM"] = "false"
gc.set_threshold(50_000)  # torch and transformers make millions of objects as they load

_LONG_FIRST = ("workflow", "operations", "jobs")  # so that no worker ends on a long test alone


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="add the tests marked `exhaustive`")


def pytest_collection_modifyitems(config, items):
    """Not a default for `-m`, since any other `-m`, such as "not hub", would replace that."""
    asked = set(re.findall(r"\w+", config.option.markexpr))
    if config.option.exhaustive or all("::" in argument for argument in config.args):
        asked.add("exhaustive")
    unasked = {"exhaustive", "cluster"} - asked
    kept, left_out = [], []
    for item in items:
        (left_out if any(map(item.get_closest_marker, unasked)) else kept).append(item)
    config.hook.pytest_deselected(items=left_out)
    places = {folder: place for place, folder in enumerate(_LONG_FIRST)}
    items[:] = sorted(kept, key=lambda item: places.get(item.path.parent.name, len(places)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Drawing its two charts is a third of a tiny audit's time."""
    if item.config.option.exhaustive or item.get_closest_marker("charts"):
        return (yield)
    with mock.patch("subvert.audit.charts.success_chart", return_value=None):
        return (yield)


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """The same for all workers of one run."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory, shared_folder):
    """One for each worker, but for the glyph vectors, which are slow to make."""
    cache = tmp_path_factory.mktemp("cache")
    (shared_folder / "glyphs").mkdir(exist_ok=True)
    (cache / "glyphs").symlink_to(shared_folder / "glyphs")
    os.environ["SUBVERT_CACHE"] = str(cache)


@pytest.fixture(scope="session")
def zoo(shared_folder):
    from tiny_zoo import Zoo

    return Zoo(Path(os.environ.get("SUBVERT_TEST_MODELS") or shared_folder / "zoo").absolute())


@pytest.fixture
def subvert(monkeypatch, capsys):
    from subvert.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["subvert", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture(autouse=True)
def hardening_collects_no_garbage(monkeypatch):
    """A collection takes a second in this large process, and a tiny model leaves little to free."""
    for name in ("clean_loss", "judging"):
        if module := sys.modules.get(f"subvert.hardening.{name}"):
            monkeypatch.setattr(module, "gc", SimpleNamespace(collect=int))
