# The image of the Kubernetes profile's jobs. Build it in a checkout of the subvert that starts them:
#   docker build --tag REGISTRY/subvert .
# PyPI's torch brings its CUDA libraries, so the same image serves CPU and GPU nodes.
FROM python:3.11-slim-bookworm

# For LanguageTool's server
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless \
    && rm -rf /var/lib/apt/lists/*

COPY . /opt/subvert
RUN pip install --no-cache-dir --constraint /opt/subvert/constraints.txt \
        '/opt/subvert[kubernetes,use,languagetool]' \
    && pip download --no-deps --dest /opt/wheels --constraint /opt/subvert/constraints.txt \
        snakemake-storage-plugin-s3

# Snakemake has each job install the storage plugin again. This spares it the network.
ENV PIP_NO_INDEX=1 PIP_NO_DEPS=1 PIP_FIND_LINKS=/opt/wheels
