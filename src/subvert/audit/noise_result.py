"""A model under noise, as Python callers get it, and where its files lie."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from subvert.errors import InputError
from subvert.reporting.markdown import ShownAsMarkdown
from subvert.reporting.noise_loss import noise_sheet
from subvert.reporting.sheet import Sheet


@dataclass(frozen=True, repr=False, eq=False)
class Noise(ShownAsMarkdown):
    answers: pd.DataFrame  # as noise.parquet
    summary: dict[str, Any]  # as noise.json

    @property
    def sheet(self) -> Sheet:
        title = f"{self.summary['model']['name']} under noise"
        return noise_sheet(self.summary["losses"], title, self.summary["caveats"])


def noise_files(folder: Path) -> list[Path]:
    return [folder / f"noise.{suffix}" for suffix in ("parquet", "json", "md")]


def check_free(folder: Path, overwrite: bool) -> None:
    if not overwrite and (taken := [path for path in noise_files(folder) if path.exists()]):
        raise InputError(f"{taken[0]} is in the way. Choose another --out, or add --overwrite.")
