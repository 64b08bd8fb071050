from pathlib import Path

from job import running

from subvert.workflow.published.folder import Published

with running(snakemake) as context:
    Published(Path(context.params["folder"])).build_tables()
