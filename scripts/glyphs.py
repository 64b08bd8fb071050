from pathlib import Path

from subvert.stages.glyphs import embed_glyphs
from subvert.stages.job import logged

with logged(snakemake.log[0]):
    embed_glyphs(
        snakemake.params.job, Path(snakemake.output[0]), snakemake.config.get("hardware", {})
    )
