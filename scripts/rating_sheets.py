from pathlib import Path

from subvert.stages.job import logged
from subvert.tables.readers.sheets import write_sheets

with logged(snakemake.log[0]):
    write_sheets(snakemake.params.job, Path(snakemake.output.sheets), Path(snakemake.output.key))
