"""Identify a hub repository by its commit."""

import re
from contextlib import suppress
from pathlib import Path

from subvert.storage import disk
from subvert.storage.cache import cache_path

_SECONDS = 5
_REPOSITORY = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_COMMIT = re.compile(r"[0-9a-f]{40}")


def hub_commit(repository: str, kind: str = "model", revision: str = "main") -> str | None:
    """Find the commit that loading the repository would get, or None if it was never known.

    If the hub does not answer, the last known commit stands, so an outage looks like no change.
    """
    from huggingface_hub import HfApi, constants

    if _COMMIT.fullmatch(revision):
        return revision
    if not _REPOSITORY.fullmatch(repository):
        return None
    last_seen = cache_path("commits", repository, kind, revision)
    with suppress(Exception):  # the code that loads the repository reports any error
        about = HfApi().repo_info(repository, repo_type=kind, revision=revision, timeout=_SECONDS)
        if about.sha:
            with suppress(OSError):
                disk.write_text(last_seen, about.sha)
            return about.sha
    known = [_text_of(last_seen), downloaded_commit(repository, kind, revision)]
    return next(filter(None, reversed(known) if constants.HF_HUB_OFFLINE else known), None)


def downloaded_commit(repository: str, kind: str = "model", revision: str = "main") -> str | None:
    """Read the commit that the hub's client last got for that branch or tag."""
    return _text_of(_download_folder(repository, kind) / "refs" / revision)


def downloaded_commits(model: str) -> list[str]:
    return [path.name for path in _download_folder(model, "model").glob("snapshots/*")]


def _download_folder(repository: str, kind: str) -> Path:
    # scan_cache_dir would look at every file of every download, to learn about one repository.
    from huggingface_hub import constants
    from huggingface_hub.file_download import repo_folder_name

    return Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repository, repo_type=kind))


def _text_of(path: Path) -> str | None:
    with suppress(OSError):
        return path.read_text(encoding="utf-8").strip()
    return None
