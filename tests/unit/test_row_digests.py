"""Picking a published split's rows out of another copy of its data set."""

import pandas as pd
import pytest

from subvert.errors import InputError
from subvert.workflow.config.experiment import DataSpec
from subvert.workflow.row_digests import write_digests
from subvert.workflow.steps.data import read_test

OURS = ["It 's a (fine) café .", "Dull , dull", "A third", "A third", "Lost"]
PUBLIC = ["spare", "a third", "dull,<br />dull", "it's a -lrb- fine -rrb- cafe", "another spare"]


def spec_of(path, texts, **keys):
    pd.DataFrame({"text": texts, "label": "good"}).to_parquet(path)
    return DataSpec(task="text", test=str(path), **keys)


@pytest.fixture
def ours(tmp_path):
    corpus = read_test(spec_of(tmp_path / "ours.parquet", OURS))
    write_digests(corpus, tmp_path / "rows/test.parquet")
    return corpus


def picked(folder, texts):
    return read_test(spec_of(folder / "public.parquet", texts, digests=str(folder / "rows")))


def test_the_rows_are_found_in_their_order_and_a_missing_one_moves_no_other(tmp_path, ours):
    found = picked(tmp_path, PUBLIC)
    *texts, substitute = [example.text for example in found.examples]
    assert texts == [PUBLIC[n] for n in (3, 2, 1, 1)] and substitute.endswith("spare")
    assert "4 of the 5 rows" in found.caveats[-1]
    samples = [[e.row for e in corpus.sample(3, 7).examples] for corpus in (ours, found)]
    assert samples[0] == samples[1]


@pytest.mark.parametrize(("texts", "count"), [(["x"] * 9, 0), (PUBLIC[1:4], 4)])
def test_another_data_set_or_too_small_a_copy_is_refused(tmp_path, ours, texts, count):
    with pytest.raises(InputError, match=f"{count} of the 5 rows"):
        picked(tmp_path, texts)
