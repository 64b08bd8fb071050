"""Draw the bundled sample from a folder of `<name>/{train,test}.parquet`.

python tools/build_sample.py DATA_FOLDER
"""

import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa

from subvert.bundled import SAMPLE_FOLDER
from subvert.storage import store

ROWS = {"dbpedia": (2000, 500), "snips": (2000, 500), "wnut17": (2000, 500), "sms": (2000, 1000)}
MOST_TEST_WORDS = 30  # short abstracts keep the default run quick


def main(source: Path) -> None:
    for name, counts in ROWS.items():
        for split, count in zip(("train", "test"), counts, strict=True):
            rows = pd.read_parquet(source / name / f"{split}.parquet")
            if (name, split) == ("dbpedia", "test"):
                rows = rows[rows["text"].str.split().str.len() <= MOST_TEST_WORDS]
            table = pa.Table.from_pandas(rows.sample(count, random_state=0), preserve_index=False)
            store.write_table(SAMPLE_FOLDER / name / f"{split}.parquet", table, "examples")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
