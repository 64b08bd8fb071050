"""Where the cache keeps values that subvert's own code works out."""

from pathlib import Path

from subvert.cache import cache_path
from subvert.identity.code import code_digest, libraries_digest


def computed_path(kind: str, module: str, *key: object) -> Path:
    """For what `module` makes of exactly `key`. Other code or other libraries get another path."""
    return cache_path(kind, code_digest(module), libraries_digest(), *key)
