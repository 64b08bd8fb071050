"""What every script does round its one library call."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from traceback import print_exc

from subvert.errors import InputError


@contextmanager
def logged(log: str) -> Iterator[None]:
    """Send output to the job's log. A user's error also reaches the terminal, as one line."""
    # Loading torch and a model makes millions of objects. Collecting among them, as they come and
    # again at exit, would take a fifth of a small job's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    with Path(log).open("w", encoding="utf-8", buffering=1) as file:
        try:
            with redirect_stdout(file), redirect_stderr(file):
                yield
        except InputError as error:
            print(f"Error: {error}", file=file)
            sys.exit(f"Error: {error}")
        except Exception:
            print_exc(file=file)
            raise
