"""The rows of the paper preset's data sets on the hub: training, then test."""

# SST-2 is of whole sentences, MNLI's test is `validation_mismatched`, and reviews are polar.
ROWS = {
    "sst2": (6_920, 1_821),
    "mnli": (392_702, 9_832),
    "ag_news": (120_000, 7_600),
    "yelp": (560_000, 38_000),
    "imdb": (25_000, 25_000),
    "amazon": (3_600_000, 400_000),
    "dbpedia": (560_000, 70_000),
    "atis": (4_978, 893),
    "snips": (13_084, 700),
    "conll2003": (14_041, 3_453),
    "ontonotes": (59_924, 8_262),
}
