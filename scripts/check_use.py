import sys
from pathlib import Path

sys.path.append(str(Path(snakemake.scriptdir).parent / "src"))  # for the conda environment

from subvert.models.universal_encoder import UniversalEncoder
from subvert.stages.job import logged

with logged(snakemake.log[0]):
    UniversalEncoder(snakemake.params.model)
