from job import running

from subvert.stages.predict import evaluate

with running(snakemake) as job:
    evaluate(job.params, job.inputs["train"], job.inputs["test"], job.output, job.hardware)
