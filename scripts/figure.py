from pathlib import Path

from subvert.stages.job import logged
from subvert.tables.figures import build_figure

with logged(snakemake.log[0]):
    build_figure(snakemake.params.spec, *map(Path, snakemake.output))
