from pathlib import Path

from subvert.stages.job import logged
from subvert.stages.train import train_model

with logged(snakemake.log[0]):
    train_model(
        snakemake.params.spec,
        snakemake.params.seed,
        snakemake.input.examples,
        Path(snakemake.output[0]),
        snakemake.config.get("hardware", {}),
    )
