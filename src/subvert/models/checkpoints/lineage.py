"""The note that `subvert train` leaves in a model folder: where the model came from."""

import json
from pathlib import Path
from typing import Any

from subvert.errors import InputError
from subvert.models.families import family_of
from subvert.storage import disk, store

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
    try:
        note = json.loads(path.read_bytes())
        store.check_version(path, note["format_version"])
        return note["base_model"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. The model works without it: move it away.") from None


def likely_base(model: str, config: Any) -> str | None:
    """Name the base model that its note records, or else the usual one with its shape."""
    shape = (config.vocab_size, config.hidden_size, config.num_hidden_layers)
    return base_model_of(model) or family_of(config).bases.get(shape)
