from job import running

from subvert.stages.pilot import pilot_layers

with running(snakemake) as job:
    pilot_layers(job.params, job.inputs["examples"], job.output, job.hardware)
