"""What the server of forks.py imports, once, so that none of its processes has to."""

import gc
import importlib
import pkgutil

import snakemake.cli
import torch

import subvert

LIBRARIES = [
    *("snakemake.api", "snakemake.workflow", "snakemake.script", "snakemake.executors.local"),
    *("torch._dynamo", "torchvision.models", "matplotlib.figure", "pandas", "openpyxl"),
    *(f"transformers.models.{name}.modeling_{name}" for name in ("bert", "roberta", "gpt2")),
    "transformers.models.auto.tokenization_auto",
    "transformers.models.bert.tokenization_bert",
]
OURS = [module.name for module in pkgutil.walk_packages(subvert.__path__, "subvert.")]

gc.disable()
for name in (*LIBRARIES, *OURS):
    if name != "subvert.__main__":
        importlib.import_module(name)
snakemake.cli.get_argument_parser()  # loads its plug-ins
torch.set_num_threads(1)
gc.freeze()  # a collection would touch, and so copy, every page that a fork shares
gc.enable()
