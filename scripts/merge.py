from pathlib import Path

from job import running

from subvert.stages.merge import merge_shards

with running(snakemake) as job:
    merge_shards([Path(shard) for shard in job.inputs["shards"]], job.output)
