"""What the config names outside the results: files, folders, samples and hub repositories.

Each has a version, which goes into the parameters of the jobs that read it. So its content decides
what reruns, and not its date. With no shared file system, jobs read a copy in the storage.
"""

import base64
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from subvert.cache import digest
from subvert.data.files import SAMPLE_PREFIX, local_path
from subvert.identity.files import file_digest, files_in
from subvert.identity.named import DATA_KEYS, named_in, on_disk, renamed, version_of
from subvert.models.lineage import USUAL_BASES, base_model_of

_Use = tuple[str, str | None]  # the key that names a source, and the revision asked for


@dataclass(frozen=True)
class Sources:
    results: str
    copied: bool  # whether jobs read copies
    versions: dict[str, str | None]  # None where the hub cannot say
    local: dict[str, str]  # the path of each that is a file or a folder of the user's
    ratings: dict[str, list[str]]  # by their folder
    bases: dict[str, str]  # by checkpoint, the version of the base that T-PGD would take for it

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
        jobs = [*jobs, *({"ratings": files} for files in ratings.values())]
        uses: dict[str, set[_Use]] = defaultdict(set)
        for job in jobs:
            for key, source in named_in(job):
                uses[source].add((key, job.get("revision")))
        implied = any(map(_implies_a_base, jobs))
        models = [job["checkpoint"] for job in jobs if implied and job.get("checkpoint")]
        possible = {model: _possible_bases(model) for model in models}
        for names in possible.values():
            for name in names:
                uses[name].add(("base", None))
        with ThreadPoolExecutor(32) as pool:
            versions = dict(zip(uses, pool.map(_version, uses, uses.values()), strict=True))
        bases = {model: digest([versions[n] for n in names]) for model, names in possible.items()}
        local = {source: str(path) for source in uses if (path := on_disk(source))}
        return cls(results, copied, versions, local, ratings, bases)

    def packed(self) -> str:
        """As one word, for jobs that cannot see the sources."""
        return base64.b64encode(json.dumps(asdict(self)).encode()).decode()

    @classmethod
    def unpacked(cls, word: str) -> "Sources":
        return cls(**json.loads(base64.b64decode(word)))

    def inputs(self, job: Mapping[str, Any]) -> list[str]:
        local = dict.fromkeys(source for _, source in named_in(job) if source in self.local)
        return [self._copy_folder(s) if self.copied else self.local[s] for s in local]

    def resolved(self, job: Mapping[str, Any]) -> dict[str, Any]:
        """With each source where the job will find it, and with their versions."""
        named = set(named_in(job))
        versions = {source: self.versions.get(source) for _, source in sorted(named)}
        if job.get("proxy") in self.bases and _implies_a_base(job):
            versions[f"the base of {job['proxy']}"] = self.bases[job["proxy"]]
        placed = renamed(job, lambda key, text: self._place(text) if (key, text) in named else text)
        return {**placed, "versions": versions}

    def of_copy(self, key: str) -> dict[str, Any]:
        source = next(source for source in self.local if digest(source) == key)
        path = Path(self.local[source])
        files = [str(file.relative_to(path)) for file in files_in(path)] if path.is_dir() else [""]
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


def _implies_a_base(value: Any) -> bool:
    """Whether a T-PGD attack in it leaves `masked_lm` to the proxy's own base model."""
    if isinstance(value, Mapping):
        return value.get("masked_lm", "") is None or _implies_a_base(list(value.values()))
    return isinstance(value, list) and any(map(_implies_a_base, value))


def _possible_bases(checkpoint: str) -> list[str]:
    """With no note of its base the job goes by the model's shape, which planning does not read."""
    base = base_model_of(str(on_disk(checkpoint) or checkpoint))
    return [base] if base else list(USUAL_BASES.values())


def _version(source: str, uses: set[_Use]) -> str | None:
    if on_disk(source):
        return version_of("", source)
    is_data = source.startswith(SAMPLE_PREFIX) or any(key in DATA_KEYS for key, _ in uses)
    if is_data and (path := local_path(source)):
        return file_digest(path) if path.is_file() else None
    # One repository may be named at several revisions.
    return " ".join(sorted({version_of(key, source, at) or "" for key, at in uses} - {""})) or None
