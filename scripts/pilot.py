from pathlib import Path

from subvert.stages.job import logged
from subvert.stages.pilot import pilot_layers

with logged(snakemake.log[0]):
    pilot_layers(
        snakemake.params.job,
        snakemake.input.examples,
        Path(snakemake.output[0]),
        snakemake.config.get("hardware", {}),
    )
