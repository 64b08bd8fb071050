"""Rating sheets, out and back. The tests make up their ratings, to check the arithmetic."""

import pandas as pd
import pytest
from openpyxl import load_workbook
from saved import job, outcome, saved_run

from subvert.errors import InputError
from subvert.workflow.human_eval.items import draw_items
from subvert.workflow.human_eval.scores import READER_COLUMNS, alpha, reader_table, repairs
from subvert.workflow.human_eval.sheets import write_sheets


class Study:
    def __init__(self, folder, text="Film {} is superb"):
        texts = [text.format(n) for n in range(12)]
        rows = [outcome(n, t, t.replace("superb", "sup3rb")) for n, t in enumerate(texts)]
        self.folder, self.run = folder, saved_run(folder, "secret-attack", rows)
        spec = job([self.run], questions=["corrected_text", "fluency"], raters=2, texts=4)
        write_sheets(spec, folder / "sheets", folder / "key.parquet")
        self.key = pd.read_parquet(folder / "key.parquet").set_index("item")

    def sheet(self, rater=1):
        return pd.read_excel(self.folder / f"sheets/rater-{rater}.xlsx", "Texts", dtype=str)

    def filled(self, rater=1):
        """Right on every original, and on the attacked texts of even rows."""
        sheet = self.sheet(rater)
        key = self.key.loc[sheet["item"]].reset_index()
        attacked, even = key["source"] != "original", key["row"] % 2 == 0
        return sheet.assign(
            label=(~attacked | even).map({True: "good", False: "bad"}),
            corrected_text=key["original"].where(even, key["text"].str.replace("sup3rb", "?")),
            fluency=attacked.map({True: 2, False: 5}),
        )

    def table(self, *files):
        runs = [self.run, self.run | {"attack": None, "source": None, "outcomes": None}]
        places = {"key": self.folder / "key.parquet", "sheets": "out", "folder": "back"}
        return reader_table(job(runs, READER_COLUMNS, ratings=files, **places))


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def test_sheets_are_blind_shuffled_and_never_show_both_versions_of_a_text(study):
    first, second = study.sheet(1), study.sheet(2)
    assert list(first) == ["item", "data", "text", "label", "corrected_text", "fluency"]
    assert first["label"].isna().all() and "secret" not in first.to_csv()
    assert list(first["item"]) != list(second["item"])
    assert sorted(first["item"]) == sorted(second["item"]) == sorted(study.key.index)
    assert study.key["source"].value_counts().tolist() == [4, 4]
    assert study.key["row"].is_unique
    assert "fluency" in (study.folder / "sheets/instructions.txt").read_text()


@pytest.mark.parametrize("text", ["=1+1 {} superb", "#N/A", "007", "-{}\x07 superb"])
def test_cells_stay_text(tmp_path, text):
    study = Study(tmp_path, text)
    cells = load_workbook(tmp_path / "sheets/rater-1.xlsx")["Texts"]["C"][1:]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}
    assert {cell.value for cell in cells} == set(study.key["text"].str.replace("\x07", "\ufffd"))


def test_with_no_ratings_or_blank_sheets_the_table_awaits_them(study):
    for files in ([], [study.folder / "sheets/rater-1.xlsx"]):
        built = study.table(*files)
        assert built.sheet.entries[0][-1].text == "awaits ratings"
        assert "awaits ratings" in built.sheet.notes[0]
        assert "reader_accuracy" not in built.records[0]


def test_filled_sheets_give_the_papers_columns(study):
    files = [study.folder / f"{rater}.xlsx" for rater in (1, 2)]
    for rater, file in enumerate(files, start=1):
        study.filled(rater).to_excel(file, index=False)
    attacked, originals = study.table(*files).records
    even = (study.key[study.key["source"] != "original"]["row"] % 2 == 0).mean()
    assert 0 < even < 1
    keys = ("original_accuracy", "reader_accuracy", "identification", "correction", "fluency")
    assert [attacked[key] for key in keys] == [1, even, 1, even, 2]
    assert (attacked["label_agreement"], attacked["reader_accuracy_total"]) == (1, 4)
    assert (originals["reader_accuracy"], originals["fluency"]) == (1, 5)


def test_ratings_of_another_run_are_left_out_and_named(study):
    study.filled().assign(item=lambda s: s["item"] + "x").to_csv(study.folder / "old.csv")
    notes = study.table(study.folder / "old.csv").sheet.notes
    assert "awaits ratings" in notes[0] and "Left out: 8 ratings in old.csv" in notes[1]


def test_two_attacks_share_out_the_rows(study):
    spec = job([study.run, study.run | {"source": "other"}], seed=0, texts=100)
    items = pd.DataFrame(draw_items(spec)[0])
    assert items["row"].is_unique
    assert items["source"].value_counts().tolist() == [6, 3, 3]


def test_a_sheet_as_people_save_it_gives_the_same_figures(study):
    clean, messy = study.folder / "clean.xlsx", study.folder / "messy.CSV"
    sheet = study.filled()
    sheet.to_excel(clean, index=False)
    sheet = sheet.assign(label=sheet["label"].str.upper() + " ", fluency=sheet["fluency"] * 1.0)
    sheet = sheet.rename(columns=lambda name: name.replace("_", " ").title())[::-1]
    body = sheet.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    messy.write_text(f"My ratings\n\n{body};;;\n", encoding="utf-8-sig")
    assert study.table(messy).records == study.table(clean).records


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.assign(label="fine"), "has the label 'fine'. Choose from 'bad', 'good'"),
        (lambda s: s.assign(fluency="6"), "from 1 to 5"),
        (lambda s: s.assign(fluency="good"), "from 1 to 5"),
        (lambda s: pd.concat([s, s[:1]]), "twice"),
        (lambda s: s.drop(columns="fluency"), "no column 'fluency'"),
        (lambda s: s.drop(columns="item"), "Is it a rating sheet"),
    ],
)
def test_a_bad_sheet_is_named_with_its_fault(study, change, message):
    change(study.filled()).to_csv(study.folder / "anna.csv", index=False)
    with pytest.raises(InputError, match=message) as error:
        study.table(study.folder / "anna.csv")
    assert "anna.csv" in str(error.value)


@pytest.mark.parametrize(
    ("shown", "corrected", "expected"),
    [
        ("a fin3 oId film", "", [(False, False)] * 2),
        ("a fin3 oId film", "A fine oId film", [(True, True), (False, False)]),
        ("a fin3 old film", "a ? old film", [(True, False)]),
        ("a fi ne old film", "a fine old film", [(True, True)] * 2),
        ("a fine old film", "a nice old film", []),
    ],
)
def test_repairs(shown, corrected, expected):
    assert list(repairs("a fine old film", shown, corrected)) == expected


def test_alpha_gives_krippendorffs_published_values():
    # The twelve units of his "Computing Krippendorff's Alpha-Reliability" (2011).
    units = [
        "111",
        "2232",
        "3333",
        "3333",
        "2222",
        "1234",
        "4444",
        "1121",
        "2222",
        "555",
        "11",
        "3",
    ]
    units = [[int(value) for value in unit] for unit in units]
    assert alpha(units, nominal=True) == pytest.approx(0.743, abs=5e-4)
    assert alpha(units, nominal=False) == pytest.approx(0.849, abs=5e-4)
    assert alpha([[1], [2]], nominal=True) is alpha([[1, 1], [1, 1]], nominal=False) is None
