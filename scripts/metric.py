from pathlib import Path

from subvert.stages.job import logged
from subvert.stages.metrics import measure

with logged(snakemake.log[0]):
    measure(
        snakemake.wildcards.metric,
        snakemake.params.model,
        Path(snakemake.input.outcomes),
        Path(snakemake.output[0]),
        snakemake.config.get("hardware", {}),
    )
