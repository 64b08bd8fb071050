"""The default helper models, and the types of the settings that name one."""

from pathlib import Path
from typing import Annotated

from subvert.settings.resources import Resource

USE = "use"  # version 4, from TensorFlow Hub
USE_TITLE = "the Universal Sentence Encoder"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BERT = "google-bert/bert-base-uncased"

_HAS_HEAD = "subvert.models.helper_models.masked_lm:check_has_head"
EncoderName = Annotated[
    str, Resource("model", "subvert.models.helper_models.encoders:check_encoder", USE)
]
LanguageModelName = Annotated[
    str, Resource("model", "subvert.models.checkpoints.loading:check_model")
]
MaskedLmName = Annotated[str, Resource("model", _HAS_HEAD)]
ProxyBaseName = Annotated[str | None, Resource("model", _HAS_HEAD, of_proxy=True)]


def is_use(name: str) -> bool:
    """Tell whether this names USE. Any folder with a TensorFlow SavedModel counts as a copy."""
    return name.lower() == USE or (Path(name) / "saved_model.pb").is_file()
