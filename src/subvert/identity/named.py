"""The version of each file, folder and hub repository that settings name."""

import os
from pathlib import Path
from typing import Any

from subvert.identity.files import content_digest, file_digest
from subvert.identity.function_file import FunctionFile
from subvert.identity.hub import hub_commit
from subvert.settings.base import Settings
from subvert.settings.resources import Resource, renamed


def on_disk(source: str) -> Path | None:
    """Find the path that a string names, if any. Unlike pathlib, os.path takes any string."""
    path = os.path.expanduser(source)  # noqa: PTH111
    return Path(path) if os.path.exists(path) else None  # noqa: PTH110


def version_of(resource: Resource, source: str, revision: str | None = None) -> str | None:
    """Find a resource's version. Returns None for a fixed name, such as USE, or a missing one."""
    if resource.kind == "model" and (named := FunctionFile.named(source)):
        return file_digest(named.path) if named.path.is_file() else None
    if path := on_disk(source):
        return content_digest(path)
    if resource.kind not in ("model", "data") or source.lower() == resource.fixed:
        return None
    return hub_commit(source, "dataset" if resource.kind == "data" else "model", revision or "main")


def by_content(settings: Settings) -> dict[str, Any]:
    """Replace each resource in the settings by its version, so that moving it changes nothing."""

    def content(resource: Resource | None, text: str | None) -> str | None:
        if text and resource:
            return version_of(resource, text) or text
        # Another package's attack may name a file under any key.
        path = on_disk(text or "")
        return f"{file_digest(path)} {text}" if path and path.is_file() else text

    return renamed(settings, content).plain()
