from pathlib import Path

from job import running

from subvert.workflow.published.folder import Published
from subvert.workflow.published.measuring import measure_published

with running(snakemake) as context:
    measure_published(Published(Path(context.params["folder"])), context.hardware)
