from pathlib import Path

from subvert.stages.job import logged
from subvert.tables.build import build_table

with logged(snakemake.log[0]):
    build_table(snakemake.params.spec, *map(Path, snakemake.output))
