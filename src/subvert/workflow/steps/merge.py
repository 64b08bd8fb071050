"""Join a run's shards into its outcomes."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from subvert.storage import store


def merge_shards(shards: Sequence[Path], out: Path) -> None:
    table = pa.concat_tables([store.read_table(shard, "outcomes") for shard in shards])
    stamps = [store.read_metadata(shard, "outcomes") for shard in shards]
    merged = stamps[0]
    for name, attack in merged["attacks"].items():
        parts = [stamp["attacks"][name] for stamp in stamps]
        attack["seconds"] = sum(part["seconds"] for part in parts)
        attack["caveats"] = list(dict.fromkeys(text for part in parts for text in part["caveats"]))
        attack["answers_repeat"] = all(part["answers_repeat"] for part in parts)
    store.write_table(out, store.sort_outcomes(table), "outcomes", merged)
    print(f"{len(table)} outcomes from {len(shards)} shards")
