from pathlib import Path

from subvert.stages.job import logged
from subvert.stages.predict import replay

with logged(snakemake.log[0]):
    replay(
        snakemake.params.job,
        snakemake.input.test,
        Path(snakemake.input.outcomes),
        Path(snakemake.output[0]),
        snakemake.config.get("hardware", {}),
    )
