"""nlpaug's keyboard typos, under its own Python. Texts come in and go out as JSON."""

import json
import random
import sys
import time

from nlpaug.augmenter.char import KeyboardAug

rate, texts = json.load(sys.stdin)
random.seed(0)
started = time.perf_counter()
# As subvert's kind: one letter of a word becomes a neighbouring letter, and spaces part the words.
augmenter = KeyboardAug(
    aug_char_max=1,
    min_char=1,
    include_special_char=False,
    include_numeric=False,
    include_upper_case=False,
    tokenizer=str.split,
    reverse_tokenizer=" ".join,
    stopwords_regex=r"^[^a-z]*$",
)
noisy = []
for text in texts:
    # By itself it rounds the count of words up, and so changes more than the rate.
    count = int(rate * len(text.split()) + random.random())
    augmenter.aug_word_min = augmenter.aug_word_max = count
    noisy.append(augmenter.augment(text)[0] if count else text)
json.dump([noisy, time.perf_counter() - started], sys.stdout)
