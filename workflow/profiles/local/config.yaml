# This machine: all its cores and memory, and one job on each of its GPUs.
#   snakemake --profile workflow/profiles/local
__use_yte__: true
__definitions__:
  - from psutil import virtual_memory
  - from subvert.scheduling.gpus import visible_gpus

cores: all
resources:
  gpu: ?len(visible_gpus())
  mem_mb: ?virtual_memory().total // 10**6
retries: 1
keep-going: true
