"""The user's cache folder, for work done once per tokenizer or model."""

import hashlib
import json
import os
from pathlib import Path

import platformdirs


def digest(*parts: object) -> str:
    """A name for the values, the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def cache_path(kind: str, *key: object) -> Path:
    """Where work that depends on exactly `key` is kept."""
    root = os.environ.get("SUBVERT_CACHE") or platformdirs.user_cache_dir("subvert")
    return Path(root) / kind / digest(*key)
