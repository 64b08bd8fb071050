"""A spam filter that adds up the weights of words, and rows that it gets right."""

import math
from random import Random

import pandas as pd

WEIGHTS = {"free": 1.5, "prize": 1.5, "winner": 1.5, "cash": 1.5, "lunch": -1.2, "sorry": -0.6}
_FILLERS = ["you", "now", "today", "here", "please", "call", "again", "soon"]


def _texts(words, seed):
    rng = Random(seed)
    return [" ".join(rng.sample([*rng.sample(words, 2), *_FILLERS], 10)) for _ in range(40)]


SPAM = [f"{text} {8000 + n}" for n, text in enumerate(_texts(list(WEIGHTS)[:4], 0))]
HAM = _texts(["lunch", "sorry", "home", "mum"], 1)
ROWS = [{"text": t, "label": "spam"} for t in SPAM] + [{"text": t, "label": "ham"} for t in HAM]


def scores(texts):
    sums = (sum(WEIGHTS.get(word, 0) for word in text.split()) - 0.5 for text in texts)
    return [{"spam": 1 / (1 + math.exp(-s)), "ham": 1 / (1 + math.exp(s))} for s in sums]


def labels(texts):
    return [max(answer, key=answer.get) for answer in scores(texts)]


def write_filter(folder):
    """Write the rows, and return the names of the filter and of the rows for a command."""
    pd.DataFrame(ROWS).to_csv(folder / "sms.csv", index=False)
    return f"{__file__}:scores", folder / "sms.csv"
