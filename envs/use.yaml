# For the USE metric under `snakemake --sdm conda`. subvert itself is read from src/, and this
# metric imports no torch.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - tensorflow==2.22.1
      - tensorflow-hub==0.16.1
      - setuptools<81 # tensorflow-hub imports pkg_resources
      - filelock
      - platformdirs
      - pyarrow
      - pydantic
      - rapidfuzz
      - regex
