"""The toy language as data files."""

import pandas as pd
import tiny


def write_rows(path, task, count, seed=99):
    examples = tiny.examples(task, count, seed)
    columns = {
        "text": lambda e: {"text": e.text, "label": e.label},
        "pair": lambda e: {"premise": e.context, "hypothesis": e.text, "label": e.label},
        "tagging": lambda e: {"tokens": list(e.tokens), "tags": list(e.tags)},
    }[task]
    frame = pd.DataFrame(map(columns, examples))
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".csv":
        frame.to_csv(path, index=False)
    else:
        frame.to_json(path, orient="records", lines=True)
    return str(path)
