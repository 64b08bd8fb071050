from job import running

from subvert.reporting.page import build_report

with running(snakemake) as context:
    build_report([path for path in context.inputs if path.suffix == ".parquet"], context.output)
