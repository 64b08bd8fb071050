from pathlib import Path

from subvert.stages.job import logged
from subvert.stages.metrics import count_entities

with logged(snakemake.log[0]):
    count_entities(
        snakemake.params.job,
        snakemake.input.examples,
        Path(snakemake.input.outcomes),
        Path(snakemake.output[0]),
        snakemake.config.get("hardware", {}),
    )
