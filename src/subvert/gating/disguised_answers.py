"""What a model said of disguised rows. A gate stores it, so that it can be the next baseline."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import pyarrow as pa
from pydantic import TypeAdapter

from subvert.noisy_text.tricks import Trick
from subvert.storage import store

_SCHEMA = pa.schema({"row": pa.int64(), "text": pa.string(), "keeps_label": pa.bool_()})


@dataclass
class DisguisedAnswers:
    # By row and disguised text, whether it kept its label. None if it got no label at all.
    kept: dict[tuple[int, str], bool | None] = field(default_factory=dict)
    tricks: list[Trick] = field(default_factory=list)  # that a fresh search of this model found

    @classmethod
    def read(cls, path: Path) -> Self:
        rows = store.read_table(path, "metric").to_pylist()
        tricks = store.read_metadata(path, "metric")["tricks"]
        return cls(
            {(row["row"], row["text"]): row["keeps_label"] for row in rows},
            TypeAdapter(list[Trick]).validate_python(tricks),
        )

    def write(self, path: Path) -> None:
        rows = [{"row": r, "text": t, "keeps_label": kept} for (r, t), kept in self.kept.items()]
        metadata = {"tricks": list(map(asdict, self.tricks))}
        store.write_table(path, pa.Table.from_pylist(rows, _SCHEMA), "metric", metadata)
