"""Real processes that start in milliseconds: each is a fork of a server that has imported torch.

A fork cannot show what a fresh interpreter imports, or in which order. Use `subprocess` for that.
"""

import importlib
import multiprocessing
import os
import runpy
import sys
import tempfile
from importlib.machinery import PathFinder
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["preloaded"])
# The server outlives the test that starts it, so it gets none of that test's variables. Python 3.11
# does not hand `sys.path` to it.
_PATHS = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
_SERVERS_VARIABLES = os.environ | {"PYTHONPATH": os.pathsep.join(_PATHS)}


def start(function, *arguments, cwd=".", env=None, log=os.devnull):
    """Calls the function in a process and process group of its own. All output goes to `log`."""
    with mock.patch.dict(os.environ, _SERVERS_VARIABLES, clear=True):
        forkserver.ensure_running()
    surroundings = (Path(cwd).absolute(), dict(env or os.environ), Path(log).absolute())
    process = _FORKS.Process(target=_call, args=(function, arguments, *surroundings))
    process.start()
    return process


def ended(process, seconds=900):
    """Its exit code."""
    process.join(seconds)
    if process.exitcode is None:
        os.killpg(process.pid, 9)
        raise TimeoutError(f"It still ran after {seconds} seconds.")
    return process.exitcode


def run(function, *arguments, **options):
    """The exit code and the output."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        return ended(start(function, *arguments, log=log.name, **options)), log.read()


def python(script, *words, **options):
    """As `python SCRIPT WORDS...`."""
    return run(run_script, script, *words, **options)


def run_script(script, *words):
    sys.argv = [str(word) for word in (script, *words)]
    sys.path.insert(0, str(Path(script).parent))
    runpy.run_path(str(script), run_name="__main__")


def _call(function, arguments, folder, variables, log):
    os.setsid()
    os.chdir(folder)
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.stdout.reconfigure(line_buffering=True)
    os.environ.clear()
    os.environ.update(variables)
    _follow_the_variables()
    function(*arguments)


def _follow_the_variables():
    """Those that a fresh interpreter would have read as it started."""
    importlib.reload(sys.modules["huggingface_hub.constants"])
    paths = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    sys.path[:0] = paths
    found = PathFinder.find_spec("subvert", paths)
    if found and found.origin != sys.modules["subvert"].__file__:  # a test's own copy
        for name in [name for name in sys.modules if name.partition(".")[0] == "subvert"]:
            del sys.modules[name]
