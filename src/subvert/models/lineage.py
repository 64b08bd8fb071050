"""The note that `subvert train` leaves in a model folder: where the model came from."""

import json
from pathlib import Path
from typing import Any

from subvert import disk, store

LINEAGE_FILE = "subvert.json"


def write_lineage(folder: Path, base_model: str, details: dict[str, Any]) -> None:
    # An absolute path still finds a local base from another working directory.
    base = str(Path(base_model).resolve()) if Path(base_model).is_dir() else base_model
    note = store.stamp_of("lineage", {"base_model": base, **details})
    disk.write_json(folder / LINEAGE_FILE, note)


def base_model_of(model: str) -> str | None:
    path = Path(model) / LINEAGE_FILE
    if not path.is_file():
        return None
    note = json.loads(path.read_text(encoding="utf-8"))
    store.check_version(path, note["format_version"])
    return note["base_model"]
