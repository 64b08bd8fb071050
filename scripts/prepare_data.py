from job import running

from subvert.stages.data import prepare_data

with running(snakemake) as job:
    prepare_data(job.params["spec"], job.params["split"], job.output)
