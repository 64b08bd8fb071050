from pathlib import Path

from subvert.stages.job import logged
from subvert.stages.pieces import count_pieces

with logged(snakemake.log[0]):
    count_pieces(snakemake.params.tokenizer, Path(snakemake.output[0]))
