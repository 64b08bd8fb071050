"""How a setting names a sentence encoder."""

from pathlib import Path

USE = "use"  # version 4, from TensorFlow Hub
USE_TITLE = "the Universal Sentence Encoder"


def is_use(name: str) -> bool:
    """Any folder with a TensorFlow SavedModel is taken for a copy of USE."""
    return name.lower() == USE or (Path(name) / "saved_model.pb").is_file()
