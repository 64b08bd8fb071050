"""What the model says of each vocabulary piece alone. Filled as needed, and cached on disk."""

import time
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import torch
from filelock import FileLock
from numpy.typing import NDArray

from subvert.identity.code import computed_path
from subvert.models.inputs.subwords import NO_SPAN, Tokens
from subvert.models.victims.classifier import Classifier
from subvert.scheduling.scheduler import Operation, Search, Tally
from subvert.storage import store
from subvert.storage.cache import read_cached

KIND = "piece_table"
_SAMPLED_PIECES = 64
_SAVE_SECONDS = 15  # so that a run that is killed keeps most of its table


class PieceTable:
    def __init__(self, model: Classifier) -> None:
        self._model = model
        key = (model.fingerprint, str(model.runtime.dtype), model.runtime.device.type)
        self._path = computed_path(KIND, __name__, *key).with_suffix(".parquet")
        self._logits = np.zeros((len(model.embeddings), len(model.labels)), np.float32)
        self._known = np.zeros(len(model.embeddings), bool)
        self._read()
        (example,) = model.subwords.encode(["a"])
        inside = [position for position, span in enumerate(example.offsets) if span != NO_SPAN]
        self._frame, self._position, self._after = example.tokens, inside[0], inside[-1] + 1
        self._operation = model.operation(self._run, lambda piece: len(self._frame.ids))
        # Pools the wants of all live searches. Its own tally stays at 0, so no target is charged.
        self._fill = Operation(self._add, lambda pieces: 1, Tally())
        self._scale: float | None = None
        self._passes, self._seconds, self._saved_at = 0, 0.0, time.perf_counter()

    def logits(self, pieces: NDArray[np.integer]) -> Search[NDArray[np.float32]]:
        """(pieces,) -> (pieces, labels)"""
        if not self._known[pieces].all():
            yield from self._fill([pieces])
        return self._logits[pieces]

    def scale(self) -> Search[float]:
        """Measure how far the model's logits typically lie apart, on a fixed sample of pieces."""
        if self._scale is None:
            sample = np.linspace(0, len(self._known) - 1, _SAMPLED_PIECES).astype(int)
            logits = yield from self.logits(sample)
            self._scale = float(np.ptp(logits, axis=1).mean()) or 1.0
        return self._scale

    def save(self) -> tuple[int, float]:
        """Save the table, and return the passes and seconds spent on it since the last save."""
        spent, self._passes, self._seconds = (self._passes, self._seconds), 0, 0.0
        if spent[0]:
            self._write()
        return spent

    def _write(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._path.with_suffix(".lock")):
            self._read()  # another process may have added pieces
            pieces = np.flatnonzero(self._known)
            values = self._logits[pieces]
            logits = pa.FixedSizeListArray.from_arrays(values.reshape(-1), values.shape[1])
            store.write_table(self._path, pa.table({"piece": pieces, "logits": logits}), KIND)
        self._saved_at = time.perf_counter()

    def _read(self) -> None:
        if table := read_cached(self._path, KIND):
            pieces = table["piece"].to_numpy()
            values = table["logits"].combine_chunks().flatten().to_numpy()
            self._logits[pieces], self._known[pieces] = values.reshape(len(pieces), -1), True

    def _add(self, wanted: Sequence[NDArray[np.integer]]) -> list[None]:
        started, pieces = time.perf_counter(), np.unique(np.concatenate(wanted))
        if len(missing := pieces[~self._known[pieces]]):
            scheduler = self._model.runtime.scheduler()
            self._logits[missing] = scheduler.map(self._operation, missing.tolist())
            self._known[missing] = True
            if time.perf_counter() - self._saved_at > _SAVE_SECONDS:
                self._write()
        self._passes += len(missing)
        self._seconds += time.perf_counter() - started
        return [None] * len(wanted)

    @torch.no_grad()
    def _run(self, pieces: Sequence[int]) -> list[NDArray[np.floating]]:
        frame, at, after = self._frame, self._position, self._after
        type_ids = [*frame.type_ids[: at + 1], *frame.type_ids[after:]]
        alone = [Tokens([*frame.ids[:at], piece, *frame.ids[after:]], type_ids) for piece in pieces]
        logits = self._model.logits(self._model.pad(alone))
        return list(logits[:, at if self._model.head.per_token else 0].nan_to_num().cpu().numpy())
