# Slurm, with a shared file system. It needs the extra `slurm`; see docs/cluster.md.
#   snakemake --profile workflow/profiles/slurm
# Name your site's account and partition with --default-resources, or below.

executor: slurm
jobs: 100
cores: 8 # the most for one job or group
local-cores: 1
retries: 2
keep-going: true
latency-wait: 60
slurm-requeue: true # after pre-emption
slurm-status-command: squeue # works with no accounting database
slurm-init-seconds-before-status-checks: 10
group-components: { prepare: 40, measure: 16, tables: 40 }
# default-resources: { slurm_account: mine, slurm_partition: gpu }
