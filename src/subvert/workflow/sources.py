"""What the config names outside the results: files, folders, samples and hub repositories.

Each has a version, which goes into the parameters of the jobs that read it. So its content decides
what reruns, and not its date. With no shared file system, jobs read a copy in the storage.
"""

import base64
import json
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from subvert.data.files import SAMPLE_PREFIX, local_path
from subvert.errors import InputError
from subvert.identity.files import file_digest, files_in
from subvert.identity.function_file import FunctionFile
from subvert.identity.named import on_disk, version_of
from subvert.models.checkpoints.adapters import ADAPTER_CONFIG, is_adapter
from subvert.models.checkpoints.lineage import base_model_of
from subvert.models.families import FAMILIES
from subvert.settings.base import Settings
from subvert.settings.resources import Resource, renamed, resources_in
from subvert.storage.cache import digest
from subvert.workflow.config.experiment import ModelSpec
from subvert.workflow.jobs import RatingFiles
from subvert.workflow.paths import Paths

_Use = tuple[Resource, str | None]  # what a source is, and the revision asked for


@dataclass(frozen=True)
class Sources:
    results: str
    copied: bool  # whether jobs read copies
    versions: dict[str, str | None]  # None where the hub cannot say
    local: dict[str, str]  # the path of each that is a file or a folder of the user's
    ratings: dict[str, list[str]]  # by their folder
    bases: dict[str, str]  # by checkpoint, the version of the base that an attack would take for it

    @classmethod
    def find(
        cls,
        jobs: Iterable[Settings],
        rating_folders: Iterable[str],
        results: str,
        copied: bool,
    ) -> "Sources":
        ratings = {
            # Not hidden files, nor the lock that Excel keeps beside an open one.
            folder: sorted(str(path) for path in Path(folder).glob("[!.~]*") if path.is_file())
            for folder in rating_folders
        }
        jobs = [*jobs, *(RatingFiles(ratings=files) for files in ratings.values())]
        uses: dict[str, set[_Use]] = defaultdict(set)
        for job in jobs:
            for resource, source in resources_in(job):
                if not Paths(results).holds(resource, source):
                    uses[source].add((resource, getattr(job, "revision", None)))
        if copied and (files := [source for source in uses if FunctionFile.named(source)]):
            raise InputError(
                f"{files[0]} may read any file beside it, so its jobs need a shared file system."
            )
        implied = uses.pop("", None)  # an attack leaves a model to the proxy's own base
        models = [
            job.checkpoint
            for job in jobs
            if implied and isinstance(job, ModelSpec) and job.checkpoint
        ]
        possible = {model: _possible_bases(model) for model in models}
        for names in possible.values():
            for name in names:
                uses[name].add((Resource("model"), None))
        with ThreadPoolExecutor(32) as pool:
            versions = dict(zip(uses, pool.map(_version, uses, uses.values()), strict=True))
        bases = {model: digest([versions[n] for n in names]) for model, names in possible.items()}
        local = {source: str(path) for source in uses if (path := on_disk(source))}
        return cls(results, copied, versions, local, ratings, bases)

    def packed(self) -> str:
        """Encode the sources as one word, for jobs that cannot see them."""
        return base64.b64encode(json.dumps(asdict(self)).encode()).decode()

    @classmethod
    def unpacked(cls, word: str) -> "Sources":
        return cls(**json.loads(base64.b64decode(word)))

    def inputs(self, job: Settings) -> list[str]:
        local = dict.fromkeys(source for _, source in resources_in(job) if source in self.local)
        return [self._copy_folder(s) if self.copied else self.local[s] for s in local]

    def resolved(self, job: Settings) -> dict[str, Any]:
        """Make a job's parameters, with each source where the job will find it, and its version."""
        named = sorted({source for _, source in resources_in(job)})
        versions = {source: self.versions.get(source) for source in named}
        if "" in named and (proxy := getattr(job, "proxy", None)) in self.bases:
            versions[f"the base of {proxy}"] = self.bases[proxy]
        placed = renamed(job, lambda resource, name: self._place(name) if resource else name)
        return {**placed.plain(), "versions": versions}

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


def _possible_bases(checkpoint: str) -> list[str]:
    """List the checkpoint's recorded base, or else every base that its job might choose."""
    base = base_model_of(str(on_disk(checkpoint) or checkpoint))
    return (
        [base] if base else [name for family in FAMILIES.values() for name in family.bases.values()]
    )


def _version(source: str, uses: set[_Use]) -> str | None:
    if is_adapter(source):  # its answers follow from its base's weights too
        about = json.loads((Path(source) / ADAPTER_CONFIG).read_bytes())
        parts = [(source, None), (about.get("base_model_name_or_path"), about.get("revision"))]
        return digest([version_of(Resource("model"), name, at) for name, at in parts if name])
    if on_disk(source):
        return version_of(Resource("file"), source)
    is_data = source.startswith(SAMPLE_PREFIX) or any(kind.kind == "data" for kind, _ in uses)
    if is_data and (path := local_path(source)):
        return file_digest(path) if path.is_file() else None
    # One repository may be named at several revisions.
    return (
        " ".join(sorted({version_of(kind, source, at) or "" for kind, at in uses} - {""})) or None
    )
