import sys
from pathlib import Path

sys.path.append(str(Path(snakemake.scriptdir).parent / "src"))  # for the conda environment

from subvert.stages.job import logged
from subvert.stages.metrics import measure

with logged(snakemake.log[0]):
    measure(
        "use", snakemake.params.model, Path(snakemake.input.outcomes), Path(snakemake.output[0]), {}
    )
