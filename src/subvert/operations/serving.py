"""Open a hardened model's folder as it was judged: behind its front end, if it has one."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from subvert.lexicon.vocabulary import FILE_NAME, Vocabulary


@dataclass(frozen=True)
class ServedModel:
    """Is called like its text-classification pipeline, and reads each text as known words first."""

    pipeline: Any
    front_end: Vocabulary

    def __call__(self, inputs: Any, **options: Any) -> Any:
        if "text_pair" in options:
            options["text_pair"] = self._read(options["text_pair"])
        return self.pipeline(self._read(inputs), **options)

    def _read(self, given: Any) -> Any:
        """Read a text, a pair, or any number of those."""
        if isinstance(given, Mapping):
            return {key: self._read(value) for key, value in given.items()}
        if isinstance(given, str):
            return self.front_end(given)
        return None if given is None else list(map(self._read, given))


def model_name(given: str | os.PathLike[str]) -> str:
    name = os.fspath(given)
    return str(Path(name).expanduser()) if name.startswith("~") else name


def saved_front_end(name: str) -> Vocabulary | None:
    """Read the front end of a model's folder or hub repository, if it has one."""
    file = Path(name) / FILE_NAME
    if not Path(name).is_dir():
        from subvert.models.checkpoints.loading import optional_file  # it imports torch

        return Vocabulary.load(found) if (found := optional_file(name, FILE_NAME)) else None
    return Vocabulary.load(file) if file.exists() else None


def load(name: str, options: Mapping[str, Any]) -> Any:
    import transformers

    from subvert.models.checkpoints import loading
    from subvert.models.checkpoints.card import ModelCard

    is_tagger = ModelCard.read(name).head.per_token
    loading.check_weights(name)
    task: Any = "token-classification" if is_tagger else "text-classification"
    given: dict[str, Any] = {} if is_tagger else {"truncation": True}
    with loading.loading(name):
        pipeline = transformers.pipeline(task, name, **(given | dict(options)))
    front_end = saved_front_end(name)
    return ServedModel(pipeline, front_end) if front_end else pipeline
