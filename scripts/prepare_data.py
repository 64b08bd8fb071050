from pathlib import Path

from subvert.stages.data import prepare_data
from subvert.stages.job import logged

with logged(snakemake.log[0]):
    prepare_data(snakemake.params.spec, Path(snakemake.output.train), Path(snakemake.output.test))
