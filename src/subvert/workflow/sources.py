"""What the config names outside the results: files, folders, samples and hub repositories.

Each has a version, which goes into the parameters of the jobs that read it. So its content decides
what reruns, and not its date. With no shared file system, jobs read a copy in the storage.
"""

import base64
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from subvert import disk
from subvert.cache import cache_path, digest, file_digest
from subvert.data.files import SAMPLE_PREFIX, local_path
from subvert.settings.encoders import USE

_DATA_KEYS = ("train", "test", "idf_data")
_KEYS = {
    *_DATA_KEYS,
    *("victim", "proxy", "model", "tokenizer", "base", "checkpoint", "ratings"),
    *("encoder", "masked_lm", "language_model", "weights", "vectors", "hownet", "font"),
}
_ENDINGS = ("_file", "_folder", "_model")  # for the settings of other packages' attacks
_HUB_SECONDS = 5
_COMMIT_LENGTH = 40


@dataclass(frozen=True)
class Sources:
    results: str
    copied: bool  # whether jobs read copies
    versions: dict[str, str | None]  # None where the hub cannot say
    local: dict[str, str]  # the path of each that is a file or a folder of the user's
    ratings: dict[str, list[str]]  # by their folder

    @classmethod
    def survey(
        cls,
        jobs: Iterable[Mapping[str, Any]],
        rating_folders: Iterable[str],
        results: str,
        copied: bool,
    ) -> "Sources":
        ratings = {
            # Not hidden files, nor the lock that Excel keeps beside an open one.
            folder: sorted(str(path) for path in Path(folder).glob("[!.~]*") if path.is_file())
            for folder in rating_folders
        }
        named = {
            source: (key, job.get("revision"))
            for job in (*jobs, *({"ratings": files} for files in ratings.values()))
            for key, source in _named_in(job)
        }
        with ThreadPoolExecutor(32) as pool:
            versions = pool.map(lambda source: _version(source, *named[source]), named)
        local = {source: str(path) for source in named if (path := _on_disk(source))}
        return cls(results, copied, dict(zip(named, versions, strict=True)), local, ratings)

    def packed(self) -> str:
        """As one word, for jobs that cannot see the sources."""
        return base64.b64encode(json.dumps(asdict(self)).encode()).decode()

    @classmethod
    def unpacked(cls, word: str) -> "Sources":
        return cls(**json.loads(base64.b64decode(word)))

    def inputs(self, job: Mapping[str, Any]) -> list[str]:
        local = dict.fromkeys(source for _, source in _named_in(job) if source in self.local)
        return [self._copy_folder(s) if self.copied else self.local[s] for s in local]

    def resolved(self, job: Mapping[str, Any]) -> dict[str, Any]:
        """With each source where the job will find it, and with their versions."""
        versions = {source: self.versions.get(source) for _, source in _named_in(job)}
        return {**_renamed(job, self._place), "versions": versions}

    def of_copy(self, key: str) -> dict[str, Any]:
        source = next(source for source in self.local if digest(source) == key)
        path = Path(self.local[source])
        files = [str(file.relative_to(path)) for file in _files_in(path)] if path.is_dir() else [""]
        version = self.versions[source]
        return {"path": str(path), "name": _copy_name(path), "files": files, "version": version}

    def _copy_folder(self, source: str) -> str:
        return f"{self.results}/given/{digest(source)}"

    def _place(self, source: str) -> str:
        if not (self.copied and source in self.local):
            return source
        return f"{self._copy_folder(source)}/{_copy_name(Path(self.local[source]))}"


def _copy_name(path: Path) -> str:
    return path.name if path.name not in ("", "..") else "folder"


def _files_in(folder: Path) -> list[Path]:
    """Those that count: no hidden one. A model is read from its top, and not from its card."""
    if (folder / "config.json").exists():
        files = [path for path in folder.glob("[!.]*") if path.suffix != ".md"]
    else:
        files = [p for p in folder.rglob("*") if "/." not in f"/{p.relative_to(folder).as_posix()}"]
    return sorted(filter(Path.is_file, files))


def _is_source_key(key: str) -> bool:
    return key in _KEYS or key.endswith(_ENDINGS)


def _named_in(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for inner, each in value.items():
            yield from _named_in(each, str(inner))
    elif isinstance(value, list):
        for each in value:
            yield from _named_in(each, key)
    elif isinstance(value, str) and value and _is_source_key(key):
        yield key, value


def _renamed(value: Any, rename: Callable[[str], str], key: str = "") -> Any:
    if isinstance(value, Mapping):
        return {inner: _renamed(each, rename, str(inner)) for inner, each in value.items()}
    if isinstance(value, list):
        return [_renamed(each, rename, key) for each in value]
    return rename(value) if isinstance(value, str) and _is_source_key(key) else value


def _on_disk(source: str) -> Path | None:
    path = Path(source).expanduser()
    return path if path.exists() else None


def _version(source: str, key: str, revision: str | None) -> str | None:
    path = local_path(source) if source.startswith(SAMPLE_PREFIX) else _on_disk(source)
    if path is not None and path.is_dir():
        return digest(
            [(str(file.relative_to(path)), file_digest(file)) for file in _files_in(path)]
        )
    if path is not None:
        return file_digest(path)
    if source == USE or local_path(source) or source.startswith((".", "/")):
        return None
    return _hub_commit(source, "dataset" if key in _DATA_KEYS else "model", revision or "main")


def _hub_commit(repository: str, kind: str, revision: str) -> str | None:
    """The commit that a job would load. A hub that fails to answer must not look like a change."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    if len(revision) == _COMMIT_LENGTH:
        return revision
    last_seen = cache_path("commits", repository, kind, revision)
    with suppress(Exception):  # the preflight says what is wrong with one that does not load
        name = "README.md" if kind == "dataset" else "config.json"
        url = hf_hub_url(repository, name, repo_type=kind, revision=revision)
        if commit := get_hf_file_metadata(url, timeout=_HUB_SECONDS).commit_hash:
            with suppress(OSError):
                disk.write_text(last_seen, commit)
            return commit
    cached = Path(constants.HF_HUB_CACHE, "--".join([f"{kind}s", *repository.split("/")]))
    known = [last_seen, cached / "refs" / revision][:: -1 if constants.HF_HUB_OFFLINE else 1]
    return next((path.read_text(encoding="utf-8") for path in known if path.is_file()), None)
