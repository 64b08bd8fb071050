from pathlib import Path

from subvert.stages.attack import attack_shard
from subvert.stages.job import logged

with logged(snakemake.log[0]):
    attack_shard(
        snakemake.params.job,
        dict(snakemake.input.items()),
        Path(snakemake.output[0]),
        snakemake.config.get("hardware", {}),
    )
