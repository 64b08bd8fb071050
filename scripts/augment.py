from pathlib import Path

from subvert.stages.augment import augment
from subvert.stages.job import logged

with logged(snakemake.log[0]):
    augment(
        snakemake.params.job,
        snakemake.input.train,
        snakemake.input.test,
        Path(snakemake.input.outcomes),
        Path(snakemake.output[0]),
    )
