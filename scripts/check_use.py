from job import running

from subvert.models.universal_encoder import UniversalEncoder

with running(snakemake) as job:
    UniversalEncoder(job.params["model"])
