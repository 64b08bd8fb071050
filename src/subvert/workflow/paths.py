"""Where each result lies. The rules call these with wildcards, and the plan with names."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from subvert.settings.resources import Resource

_MODEL_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")


@dataclass(frozen=True)
class Paths:
    results: str

    def examples(self, data: str | None, split: str) -> str:
        return self.file("data", data, split)

    def model(self, name: str) -> str:
        return f"{self.results}/models/{name}"

    def model_files(self, name: str) -> list[str]:
        """List a model's files. The S3 plugin never sees a folder that a remote job has made."""
        return [f"{self.model(name)}/{file}" for file in (*_MODEL_FILES, "subvert.json")]

    def augmented(self, model: str) -> str:
        return self.file("augmented", model)

    def evaluation(self, data: str, model: str) -> str:
        return self.file("evaluations", data, model)

    def noise(self, data: str, model: str) -> list[str]:
        return [
            f"{self.results}/noise/{data}/{model}/noise.{kind}"
            for kind in ("parquet", "json", "md")
        ]

    def pieces(self, model: str) -> str:
        return self.file("pieces", model)

    def shard(self, run: str, number: object) -> str:
        return self.file("runs", run, "shards", number)

    def outcomes(self, run: str) -> str:
        return self.file("runs", run, "outcomes")

    def metric(self, run: str, metric: str) -> str:
        return self.file("runs", run, "metrics", metric)

    def replay(self, run: str, model: str) -> str:
        return self.file("runs", run, "replays", model)

    def rating_key(self, table: str) -> str:
        return self.file("readers", table, "key")

    def rating_sheets(self, table: str) -> str:
        return f"{self.results}/readers/{table}/sheets"

    def table(self, name: str, is_figure: bool = False) -> list[str]:
        """List the files of a table or a figure, with its Parquet file first."""
        folder, *kinds = ("figures", "png", "pdf") if is_figure else ("tables", "md", "tex")
        return [f"{self.results}/{folder}/{name}.{kind}" for kind in ("parquet", *kinds)]

    def holds(self, resource: Resource, name: str) -> bool:
        """Tell whether the resource is a file that a rule makes."""
        return resource.kind == "result" or name.startswith(f"{self.results}/data/")

    def file(self, *parts: object) -> str:
        return f"{'/'.join(map(str, (self.results, *parts)))}.parquet"


FINISHED = "finished"  # a mark in a job's folder


def progress_folder(config: Mapping[str, Any]) -> Path:
    usual = f"{config.get('results', 'results')}/progress"
    return Path(config.get("progress") or usual).expanduser().absolute()


def drop_finished_progress(folder: Path) -> None:
    """Delete the progress of finished jobs.

    No job deletes its own: if Snakemake dies first, the job runs again and needs it.
    """
    for mark in list(folder.glob(f"*/{FINISHED}")):
        shutil.rmtree(mark.parent, ignore_errors=True)
