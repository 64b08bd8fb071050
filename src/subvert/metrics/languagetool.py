"""Count grammar errors with LanguageTool: its own local server, or one at the user's URL."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from subvert.errors import InputError, first_line
from subvert.settings.metrics import LOCAL_SERVER

_REQUESTS_AT_ONCE = 4
_OR_A_URL = "or set metrics.languagetool to the URL of a running server"


def count_errors(texts: Sequence[str], server: str) -> list[int]:
    try:
        from language_tool_python import LanguageTool
    except ImportError as error:
        raise InputError(
            "LanguageTool needs its client: in subvert's clone, pip install '.[languagetool]'"
        ) from error
    is_local = server == LOCAL_SERVER
    if is_local and shutil.which("java") is None:
        raise InputError(
            f"LanguageTool needs Java 17 or later on the PATH. Install it, {_OR_A_URL}."
        )
    try:
        # The client joins its paths to the URL, which would drop a last part with no slash.
        url = None if is_local else server.rstrip("/").removesuffix("/v2") + "/"
        # One request a text: joined texts would be checked as one document.
        with (
            LanguageTool("en-US", remote_server=url) as tool,
            ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool,
        ):
            return [len(matches) for matches in pool.map(tool.check, texts)]
    except Exception as error:
        remedy = (
            f"The local server needs Java 17 and one download. Provide those, {_OR_A_URL}."
            if is_local
            else "Check metrics.languagetool, and that the server is running."
        )
        raise InputError(
            f"LanguageTool ({server}) failed: {first_line(error)}\n{remedy}"
        ) from error
