from pathlib import Path

from subvert.stages.job import logged
from subvert.stages.merge import merge_shards

with logged(snakemake.log[0]):
    merge_shards([Path(shard) for shard in snakemake.input], Path(snakemake.output[0]))
