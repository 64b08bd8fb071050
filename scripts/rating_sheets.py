from job import running

from subvert.tables.readers.sheets import write_sheets

with running(snakemake) as job:
    write_sheets(job.params, job.outputs[1].parent, job.output)
