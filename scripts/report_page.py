from pathlib import Path

from job import running

from subvert.tables.report import build_report

with running(snakemake) as job:
    build_report([Path(table) for table in job.inputs["tables"]], job.output)
