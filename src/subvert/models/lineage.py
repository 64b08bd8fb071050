"""The note that `subvert train` leaves in a model folder: where the model came from."""

import json
from pathlib import Path
from typing import Any

from subvert import disk, store
from subvert.errors import InputError

LINEAGE_FILE = "subvert.json"
# For public checkpoints, which do not say what they were fine-tuned from.
# The key is (type, vocabulary size, width, layers).
USUAL_BASES = {
    ("bert", 30522, 768, 12): "google-bert/bert-base-uncased",
    ("bert", 28996, 768, 12): "google-bert/bert-base-cased",
    ("distilbert", 30522, 768, 6): "distilbert/distilbert-base-uncased",
    ("roberta", 50265, 768, 12): "FacebookAI/roberta-base",
    ("roberta", 50265, 768, 6): "distilbert/distilroberta-base",
    ("albert", 30000, 768, 12): "albert/albert-base-v2",
}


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
