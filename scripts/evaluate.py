from pathlib import Path

from subvert.stages.job import logged
from subvert.stages.predict import evaluate

with logged(snakemake.log[0]):
    evaluate(
        snakemake.params.job,
        snakemake.input.train,
        snakemake.input.test,
        Path(snakemake.output[0]),
        snakemake.config.get("hardware", {}),
    )
