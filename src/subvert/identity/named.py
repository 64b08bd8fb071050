"""The files, folders and hub repositories that settings name, and the version of each."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from subvert.identity.files import content_digest, file_digest
from subvert.identity.hub import hub_commit
from subvert.settings.encoders import USE

DATA_KEYS = ("train", "test", "idf_data")
_MODEL_KEYS = (
    *("victim", "proxy", "model", "tokenizer", "base", "checkpoint"),
    *("encoder", "masked_lm", "weights"),
)
_FILE_KEYS = ("ratings", "vectors", "hownet", "font")
_ENDINGS = ("_file", "_folder", "_model")  # for the settings of other packages' attacks


def named_in(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each source at any depth, after the key that names it."""
    if isinstance(value, Mapping):
        for inner, each in value.items():
            yield from named_in(each, str(inner))
    elif isinstance(value, list):
        for each in value:
            yield from named_in(each, key)
    elif isinstance(value, str) and value and _names_a_source(key):
        yield key, value


def renamed(value: Any, rename: Callable[[str, str], str], key: str = "") -> Any:
    """With each text at any depth replaced by `rename(key, text)`."""
    if isinstance(value, Mapping):
        return {inner: renamed(each, rename, str(inner)) for inner, each in value.items()}
    if isinstance(value, list):
        return [renamed(each, rename, key) for each in value]
    return rename(key, value) if isinstance(value, str) else value


def on_disk(source: str) -> Path | None:
    path = os.path.expanduser(source)  # noqa: PTH111, neither of these raises
    return Path(path) if os.path.exists(path) else None  # noqa: PTH110


def version_of(key: str, source: str, revision: str | None = None) -> str | None:
    """None for a name that is fixed, such as USE's, and for what cannot be found."""
    if path := on_disk(source):
        return content_digest(path)
    if key in DATA_KEYS:
        return hub_commit(source, "dataset", revision or "main")
    if source.lower() != USE and (key in _MODEL_KEYS or key.endswith("_model")):
        return hub_commit(source, "model", revision or "main")
    return None


def by_content(settings: Any) -> Any:
    """With each source replaced by its version, so that moving it changes nothing."""

    def content(key: str, text: str) -> str:
        if text and _names_a_source(key):
            return version_of(key, text) or text
        # Another package's attack may name a file under any key.
        path = on_disk(text)
        return f"{file_digest(path)} {text}" if path and path.is_file() else text

    return renamed(settings, content)


def _names_a_source(key: str) -> bool:
    return key in (*DATA_KEYS, *_MODEL_KEYS, *_FILE_KEYS) or key.endswith(_ENDINGS)
