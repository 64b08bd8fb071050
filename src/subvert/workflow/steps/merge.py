"""Join a run's shards into its outcomes."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from subvert.storage import store
from subvert.storage.metadata import AttackRecord, RunMetadata


def merge_shards(shards: Sequence[Path], out: Path) -> None:
    table = pa.concat_tables([store.read_table(shard, "outcomes") for shard in shards])
    parts = [RunMetadata.read(shard) for shard in shards]
    attacks = {name: _joined([part.attacks[name] for part in parts]) for name in parts[0].attacks}
    merged = parts[0].changed(attacks=attacks)
    store.write_table(out, store.sort_outcomes(table), "outcomes", merged.plain())
    print(f"{len(table)} outcomes from {len(shards)} shards")


def _joined(parts: Sequence[AttackRecord]) -> AttackRecord:
    return parts[0].changed(
        seconds=sum(part.seconds for part in parts),
        caveats=list(dict.fromkeys(text for part in parts for text in part.caveats)),
        answers_repeat=all(part.answers_repeat for part in parts),
    )
