"""What every script does round its one library call."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from traceback import print_exc
from typing import Any

from subvert.errors import InputError
from subvert.errors.messages import plain_errors
from subvert.scheduling.allocator import tune_memory
from subvert.scheduling.gpus import own_gpu
from subvert.settings.base import Part
from subvert.settings.run import Hardware
from subvert.storage.cache import digest
from subvert.workflow.paths import progress_folder


@dataclass(frozen=True)
class JobContext:
    """What a job is given. Its paths are the plan's, wherever a storage provider keeps files."""

    params: Mapping[str, Any]
    code: str  # its digest
    inputs: list[Path]
    outputs: list[Path]
    hardware: Hardware
    scratch: Path  # outlives a failure, unlike outputs and logs

    @property
    def output(self) -> Path:
        return self.outputs[0]

    def job(self, kind: type[Part]) -> Part:
        return kind.parse({key: value for key, value in self.params.items() if key != "versions"})


@contextmanager
def running(snakemake: Any) -> Iterator[JobContext]:
    """Send output to the job's log. A user's error also reaches the terminal, with no traceback."""
    tune_memory()
    log = Path(snakemake.log[0]).absolute()
    with plain_errors(), _logged(log), ExitStack() as stack:
        job = _job_of(snakemake)
        if snakemake.resources.get("gpu") and job.hardware.device in (None, "cuda"):
            stack.enter_context(own_gpu())
        yield job
        print(f"{time.process_time():.1f} processor seconds")


@contextmanager
def _logged(log: Path) -> Iterator[None]:
    with log.open("w", encoding="utf-8", buffering=1) as file:
        try:
            with redirect_stdout(file), redirect_stderr(file):
                yield
        except InputError as error:
            print(f"Error: {error}", file=file)
            raise
        except Exception:
            print_exc(file=file)
            raise


def _job_of(snakemake: Any) -> JobContext:
    """Describe the job, and move to the folder where any storage provider mirrors the results."""
    config, log = snakemake.config, str(snakemake.log[0])
    results = os.path.normpath(config.get("results", "results"))
    progress = progress_folder(config)
    mirror = log[: max(0, log.rfind(f"/{results}/logs/") + 1)]

    outputs = [Path(path.removeprefix(mirror)) for path in snakemake.output]
    inputs = [Path(path).absolute() if mirror else Path(path) for path in snakemake.input]
    os.chdir(mirror or ".")
    # The precision comes through the parameters of the jobs whose results it changes.
    device = {} if snakemake.params.get("on_gpu") else {"device": "cpu"}
    if snakemake.resources.get("gpu") and not config.get("hardware", {}).get("device"):
        device = {"device": "cuda"}  # it holds a GPU, so one that does not work is an error
    hardware = Hardware.parse({**config.get("hardware", {}), "precision": None, **device})
    scratch = progress / f"{snakemake.rule}-{digest(*map(str, outputs[:1]))}"
    params = snakemake.params
    return JobContext(
        params.get("job", {}), params.get("code", ""), inputs, outputs, hardware, scratch
    )
