"""A file from an earlier subvert is read as if the current one had written it."""

import json
import shutil

import pyarrow.parquet as pq
import pytest
from commands import ROOT

from subvert.audit.files import AuditFiles
from subvert.audit.folder import read_audit
from subvert.errors import InputError
from subvert.records import Cost, Target
from subvert.reporting import sheet
from subvert.reporting.markdown import markdown
from subvert.storage import store
from subvert.workflow.steps.merge import merge_shards

FIRST, LATER = ROOT / "tests/stored/1", ROOT / "tests/stored/92f727e/audit"


@pytest.mark.parametrize("folder", [FIRST, LATER])
def test_outcomes_get_every_column_and_keep_their_own(folder):
    path = folder / "outcomes.parquet"
    stored, read = pq.read_table(path), store.read_table(path, "outcomes")
    assert stored.num_columns < read.num_columns
    assert read.schema.equals(store.OUTCOME_SCHEMA)
    assert read.select(stored.column_names).equals(stored)


def test_a_journals_line_gets_its_missing_costs():
    row = json.loads((FIRST / "progress.jsonl").read_text().splitlines()[1])
    outcome = store.outcome_of(row, Target(0, row["text"], row["label"]))
    assert (outcome.cost, outcome.edited_texts, outcome.verified) == (Cost(), None, None)


def test_older_shards_are_merged(tmp_path):
    merge_shards([FIRST / "outcomes.parquet"] * 2, out := tmp_path / "outcomes.parquet")
    assert pq.read_table(out)["partial_passes"].to_pylist() == [0] * 4
    assert store.read_metadata(out, "outcomes")["attacks"]["zeroe"]["answers_repeat"] is True


def test_a_papers_figure_inside_a_cell_is_still_shown(tmp_path):
    stored = pq.read_table(FIRST / "table.parquet")
    metadata = store.read_stamp(stored.schema)
    metadata["sheet"]["rows"][0][3]["paper"] = "paper:97.5"
    store.write_table(path := tmp_path / "table.parquet", stored, "table", metadata)
    assert "90.5] paper:97.5" in markdown(sheet.load(path))


def test_the_summary_is_a_view_of_the_figures_in_plain_values():
    audit = read_audit(AuditFiles(LATER))
    assert json.loads(json.dumps(audit.summary)) == audit.summary
    assert list(audit.summary) == ["kind", "format_version", *vars(audit.figures)]
    assert audit.summary["success"] == audit.figures.success.plain()


def test_metadata_that_lacks_a_part_is_refused_by_name(tmp_path):
    path = shutil.copy(FIRST / "outcomes.parquet", tmp_path / "outcomes.parquet")
    metadata = store.read_metadata(path, "outcomes")
    del metadata["victim"]["labels"]
    store.write_table(path, pq.read_table(path), "outcomes", metadata)
    with pytest.raises(InputError, match=r"victim\.labels"):
        read_audit(AuditFiles(tmp_path))
