"""Join a run's shards into its outcomes."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from subvert import store


def merge_shards(shards: Sequence[Path], out: Path) -> None:
    table = pa.concat_tables(
        [store.read_table(shard, "outcomes") for shard in shards], promote_options="default"
    )
    stamps = [store.read_metadata(shard, "outcomes") for shard in shards]
    merged = stamps[0]
    for name, attack in merged["attacks"].items():
        attack["seconds"] = sum(stamp["attacks"][name]["seconds"] for stamp in stamps)
    store.write_table(out, store.sort_outcomes(table), "outcomes", merged)
    print(f"{len(table)} outcomes from {len(shards)} shards")
