"""What it costs to tell a model and subvert's code from any other.

python benchmarks/identity.py google-bert/bert-base-uncased
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable

from transformers import AutoModel

from subvert.attacks.catalogue import ATTACKS
from subvert.identity import code
from subvert.models.checkpoints import loading
from subvert.models.checkpoints.card import ModelCard
from subvert.models.checkpoints.identity import model_identity
from subvert.tasks.catalogue import ONE_LABEL


def timed(name: str, work: Callable[[], object]) -> None:
    wall, processor = time.perf_counter(), time.process_time()
    work()
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"{name}: {processor:.2f} processor seconds, {wall:.2f} by the clock")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="A hub id or a folder.")
    name = parser.parse_args().model
    network, _ = loading.load_network(AutoModel, name)
    card, tokenizer = ModelCard(name, (), ONE_LABEL), loading.load_tokenizer(name)
    megabytes = sum(tensor.nbytes for tensor in network.state_dict().values()) / 1e6
    timed(f"{name}, {megabytes:.0f} MB", lambda: model_identity(card, network, tokenizer))
    with tempfile.TemporaryDirectory() as os.environ["SUBVERT_CACHE"]:
        for cache in ("an empty", "a warm"):
            code._first_read.cache_clear()  # as in a new process
            code._our_files.cache_clear()
            timed(
                f"the code of an audit, with {cache} cache",
                lambda: code.code_digest("subvert.audit.job", *ATTACKS["scalpel"].modules()),
            )


if __name__ == "__main__":
    main()
