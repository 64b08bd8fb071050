# For the USE metric under `snakemake --sdm conda`, which imports no torch.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - filelock==4.7.0
      - numpy==2.4.6
      - platformdirs==4.16.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - rapidfuzz==4.0.1
      - regex==2026.12.23
      - setuptools==80.10.2
      - tensorflow==2.22.1
      - tensorflow-hub==0.16.1
      - tf-keras==2.22.0
      - xxhash==4.1.0
