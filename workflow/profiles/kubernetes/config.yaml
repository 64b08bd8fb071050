# Kubernetes, with the results in S3. It needs the extra `kubernetes`; see docs/cluster.md.
#   snakemake --profile workflow/profiles/kubernetes \
#       --container-image REGISTRY/subvert --default-storage-prefix s3://BUCKET/FOLDER

executor: kubernetes
container-image: subvert:latest # from the Dockerfile
default-storage-provider: s3
default-storage-prefix: s3://subvert
jobs: 100
cores: 8 # the most for one job or group
local-cores: 1
retries: 2
keep-going: true
group-components: { prepare: 40, measure: 16, tables: 40 }
default-resources:
  disk_mb: 10000 # for models from the hub, too
  gpu_manufacturer: nvidia
  scale: 0 # sets limits beside the requests: the API refuses a GPU without one

# To go on after pre-emption, mount a ReadWriteMany claim, and set `progress: /shared` in the config.
# kubernetes-persistent-volumes: ["subvert:/shared"]
