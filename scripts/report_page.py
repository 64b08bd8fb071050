from pathlib import Path

from subvert.stages.job import logged
from subvert.tables.report import build_report

with logged(snakemake.log[0]):
    build_report(
        [Path(table) for table in snakemake.input.tables],
        Path(snakemake.output[0]),
    )
