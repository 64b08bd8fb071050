# For `snakemake --sdm conda` without GPUs. conda-forge's torch leaves out gigabytes of CUDA.
# It is one release behind constraints.txt, as conda-forge's torchvision is.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - nodejs=22 # for Harper
  - openjdk=17 # for LanguageTool
  - pytorch-cpu=2.13.0
  - torchvision=0.28.0=cpu*
  - pip
  - pip:
      - confusable-homoglyphs==3.3.1
      - datasets==5.2.0
      - filelock==4.7.0
      - fontpkg-arimo==1.341
      - fonttools==4.69.1
      - huggingface-hub==2.8.0
      - jinja2==3.1.6
      - language-tool-python==3.4.0
      - lemminflect==0.2.3
      - matplotlib==3.11.2
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pandas==3.1.2
      - pillow==13.0.0
      - platformdirs==4.16.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - rapidfuzz==4.0.1
      - regex==2026.12.23
      - safetensors==0.8.0
      - scipy==1.17.1
      - sentencepiece==0.2.3
      - symspellpy==6.10.1
      - textblob==0.20.1
      - tokenizers==0.23.3
      - transformers==5.27.1
      - xxhash==4.1.0
