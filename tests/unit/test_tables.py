"""Tables and figures, from outcomes whose right figures are known."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image
from saved import job, outcome, rated_run, saved_run
from scipy import stats

from subvert.reporting.cells import by_target, f1_by_sentence, f1_cell, mean_cell, share_cell
from subvert.reporting.excerpts import marked_texts
from subvert.reporting.measured import Measured
from subvert.storage import store
from subvert.text import edits_between
from subvert.workflow.human_eval.scores import READER_COLUMNS
from subvert.workflow.tables.build import build_table
from subvert.workflow.tables.columns import table_columns
from subvert.workflow.tables.figures import build_figure
from subvert.workflow.tables.latex import escape
from subvert.workflow.tables.significance import paired_difference

AWKWARD = [
    r"50% \input{/nowhere} $x^2$ #1 & ~_ \end{document} ^^M",
    '[1] *a* `b` "c" -- ?` <b>|</b>',
    "Zéroe Fr€nch ӏ ι 这家店 😀 \u202eabc\u200b \x00\x0c e\u0301\u0327",
    "line\n\nbreak\r\tand tab",
    "long " * 3000 + "x" * 5000,
]


def built(folder, spec):
    paths = [folder / f"table.{kind}" for kind in ("parquet", "md", "tex")]
    build_table(spec, *paths)
    return pd.read_parquet(paths[0]), paths[1].read_text(encoding="utf-8").replace("\u00a0", " ")


def test_every_column_that_a_config_may_name_is_defined():
    assert all(column.source for column in READER_COLUMNS.values())


def test_the_papers_figure_stands_beside_ours_and_alone_where_we_have_none(tmp_path):
    ours = rated_run(tmp_path, "x", 3, 1, paper={"success": 97.5, "languagetool_errors": 0.6})
    absent = {**ours, "victim": "big", "filled": False, "outcomes": None, "paper": {"success": 90}}
    computed = {"success": "success", "languagetool_errors": None}
    table, text = built(tmp_path, job([ours, absent], computed, computed=computed))
    assert "| Attack | Targets | Success | Paper | LanguageTool Δerrors | Paper |" in text
    assert "| x | 4 of 4 | 75.0% <sub>[30.1, 95.4]</sub> | 97.5% | not run | 0.6 |" in text
    assert "| big | x |  | not run | 90% |" in text
    assert "Zero in every row: Errors, Skipped." in text and table["errors"][0] == 0
    assert table["success_paper"].tolist() == [0.975, 0.9]
    assert table["success"].isna().tolist() == [False, True]
    assert "A test run" in text


def test_a_stand_in_column_keeps_its_own_name_and_the_paper_its(tmp_path):
    values = tmp_path / "similarity.parquet"
    frame = pa.table({"value": [0.5, 0.7]})
    store.write_table(values, frame, "metric", {"model": "x/all-MiniLM-L6-v2"})
    run = rated_run(
        tmp_path, "x", 2, 0, metrics={"similarity": values}, paper={"use_similarity": 0.9}
    )
    table, text = built(tmp_path, job([run], computed={"use_similarity": "similarity"}))
    assert "| MiniLM similarity | Paper (USE) |" in text and "| 0.9 |" in text
    assert table[["similarity", "use_similarity_paper"]].values.tolist() == [[0.6, 0.9]]


def test_each_attack_is_tested_against_the_named_one_on_their_shared_rows(tmp_path):
    counts = (("ref", 18, 2), ("near", 17, 3), ("far", 5, 15), ("few", 0, 4))
    runs = [rated_run(tmp_path, *run) for run in counts]
    runs.append(rated_run(tmp_path, "apart", 5, 15, victim="other"))
    runs.append(rated_run(tmp_path, "again", 5, 15, training=2))
    table, text = built(tmp_path, job(runs, ["success"], test_against="ref"))
    mcnemar = [stats.binomtest(0, differing).pvalue for differing in (1, 13, 4)]
    assert table["success_p"][1:4].tolist() == pytest.approx(mcnemar)
    assert table["success_p"][[0, 4, 5]].isna().all()
    assert ["†" in line for line in text.splitlines() if "<sub>" in line] == [0, 0, 1, 0, 0, 0]


def values_of(rows, values):
    return by_target(
        pd.DataFrame({"row": rows, "token_start": range(len(rows))}), pd.Series(values)
    )


@pytest.mark.parametrize("size", [9, 40])
def test_the_paired_test_agrees_with_scipys(size):
    first, second = np.random.default_rng(1).normal([[0.4], [0]], size=(2, size))
    found = paired_difference(values_of(range(size), first), values_of(range(size), second))
    expected = stats.permutation_test([first - second], np.sum, permutation_type="samples", rng=0)
    assert found == pytest.approx((expected.statistic, expected.pvalue), abs=0.015)


def f1_difference(*runs):
    counts = (pd.DataFrame({"row": range(30), "gold": 3, **run}) for run in runs)
    return paired_difference(*(f1_by_sentence(each, "attacked") for each in counts))


def test_the_paired_test_of_f1_follows_f1_and_not_the_count_of_mistakes():
    nothing_right = {"attacked_right": 0, "attacked_found": 1}
    more_mistakes = {"attacked_right": 0, "attacked_found": 4}
    as_many_mistakes = {"attacked_right": 1, "attacked_found": 3}
    assert f1_difference(more_mistakes, nothing_right).p == 1
    lead = f1_difference(as_many_mistakes, nothing_right)
    assert lead.total == pytest.approx(30 * 1 / 3) and lead.p < 0.001


def test_the_paired_test_of_f1_seldom_tells_equal_attacks_apart():
    rng = np.random.default_rng(0)

    def run(chances):
        right = rng.binomial(3, chances)
        return {"attacked_right": right, "attacked_found": right + rng.poisson(1.5, 30)}

    trials = (f1_difference(run(chances), run(chances)) for chances in rng.beta(1, 4, (200, 30)))
    assert 0.015 < np.mean([trial.p < 0.05 for trial in trials]) < 0.09


def test_the_entities_of_one_sentence_count_as_one_piece_of_evidence():
    def p(rows):
        return paired_difference(values_of(rows, [1] * 8), values_of(rows, [0] * 8)).p

    assert (p(range(8)), p([0] * 4 + [1] * 4)) == (2 / 2**8, 2 / 2**2)
    assert paired_difference(values_of([0], [1]), values_of([1], [0])) is None


@pytest.mark.parametrize(
    ("counts", "bold"),
    [
        ([(9, 1), (3, 7), (1, 9)], [1, 0, 0]),
        ([(9, 1), (4, 6), (1, 9)], [0, 0, 0]),  # five rows differ, and p is 0.0625
        ([(9, 1), (9, 1), (1, 9)], [0, 0, 0]),
        ([(4, 0), (9, 11), (5, 25)], [0, 0, 0]),  # the others break those four rows too
        ([(9, 1)], [0]),
    ],
)
def test_only_a_lead_that_the_paired_test_supports_is_bold(tmp_path, counts, bold):
    runs = [rated_run(tmp_path, f"x{n}", *pair) for n, pair in enumerate(counts)]
    runs.append(rated_run(tmp_path, "d", 30, 0, victim="other"))
    _, text = built(tmp_path, job(runs, ["success", "accuracy_under_attack"]))
    rows = [line.split(" | ")[4:] for line in text.splitlines() if "<sub>" in line]
    assert [[cell.startswith("**") for cell in row] for row in rows] == [[b, b] for b in [*bold, 0]]


def test_a_hidden_column_is_only_stored(tmp_path):
    runs, columns = [rated_run(tmp_path, "a", 3, 1, title="A")], ["success", "victim_passes"]
    table, text = built(tmp_path, job(runs, columns, hidden=["victim_passes"]))
    assert "| toy | model | A |" in text and "passes" not in text
    assert table[["attack", "victim_passes"]].values.tolist() == [["a", 5]]


def test_a_main_table_titles_its_blocks_and_keeps_each_on_one_page(tmp_path):
    facts = {"task": "text", "classes": 2, "train_rows": 0, "test_rows": 200, "mean_words": 2}
    answers = pa.table({"clean_right": [1] * 180 + [0] * 20})
    store.write_table(tmp_path / "e.parquet", answers, "metric", {"model": "m", "facts": facts})
    run = rated_run(tmp_path, "x", 1, 1, paper={"test_score": 95.1, "success": 50})
    runs = [run | {"metrics": {"evaluation": tmp_path / "e.parquet"}}] * 25
    runs += [run | {"victim": "other", "unmeasured": ["evaluation"]}] * 25
    _, text = built(tmp_path, job(runs, ["test_score", "success", "work"], main=True))
    first, second = [line for line in text.splitlines() if line.startswith("### ")]
    assert "toy, model" in first and "90.0% (180/200)" in first and "95.1%" in first
    assert "toy, other" in second and "not run" in second
    assert text.count("| Attack | Targets | Success | Paper | Victim work |") == 2
    pages = (tmp_path / "table.tex").read_text().split(r"\begin{tabular}{lrrr|r")[1:]
    assert [page.count("2 of 2") for page in pages] == [25, 25]


def test_an_ablation_and_its_baseline_are_shown_on_the_rows_that_they_share(tmp_path):
    whole, other = rated_run(tmp_path, "x", 2, 6), rated_run(tmp_path, "other", 2, 6)
    half = rated_run(tmp_path, "half", 1, 3, settings={"beta": 0}) | {"attack": "x"}
    table, _ = built(tmp_path, job([whole, half, other], ["success"], same_rows=True))
    assert table[["success_count", "success_total"]].values.tolist() == [[2, 4], [1, 4], [2, 8]]


def test_one_victims_small_ablation_leaves_anothers_its_rows(tmp_path):
    def run(name, victim, right, **fields):
        return rated_run(tmp_path, name, 1, right, **fields) | {"attack": "x", "victim": victim}

    def totals(*runs):
        return built(tmp_path, job(runs, ["success"], same_rows=True))[0]["success_total"].tolist()

    ablated = {"settings": {"beta": 0}}
    large = run("a", "large", 7), run("b", "large", 5, **ablated)
    small = run("c", "small", 3), run("d", "small", 1, **ablated)
    assert totals(*large, *small) == [6, 6, 2, 2]
    assert totals(large[0], small[0]) == [4, 4]  # as before and after retraining


def test_queries_are_counted_as_each_paper_counts_them():
    def spent(row, text, queries, **fields):
        found = outcome(row, "a", text, **fields)
        found.cost.queries = queries
        return found

    last = {"diagnostics": {"last_round_samples": 2}}
    entity = {"target": {"token_start": 0, "token_end": 1}}
    rows = [spent(0, "b", 12, **last), spent(1, None, 7), spent(2, "b", 6, **last, **entity)]
    run = Measured(store.outcome_table(rows).to_pandas())
    keys = ("counted_queries", "queries_of_successes")
    assert [table_columns()[key](run).numbers[""] for key in keys] == [(2 + 7 + 6) / 3, 9]


def test_a_means_interval_is_near_students_and_absent_for_one_value():
    values = pd.Series(range(200), dtype=float)
    numbers = mean_cell(values).numbers
    expected = stats.t.interval(0.95, 199, values.mean(), stats.sem(values))
    assert (numbers["_low"], numbers["_high"]) == pytest.approx(expected, abs=0.6)
    assert mean_cell(pd.Series([3.0, None])).numbers == {
        "": 3,
        "_low": None,
        "_high": None,
        "_total": 1,
    }


def test_f1_carries_its_counts_and_interval():
    counts = pd.DataFrame({"gold": [2, 1, 0], "clean_found": [1, 1, 1], "clean_right": [1, 1, 0]})
    numbers = f1_cell(counts, "clean").numbers
    assert (numbers[""], numbers["_count"], numbers["_total"]) == (pytest.approx(2 / 3), 2, 3)
    assert numbers["_low"] < numbers[""] < numbers["_high"]


def test_a_share_of_none_or_all_is_not_shown_as_certain():
    def interval(cell):
        return cell.numbers["_low"], cell.numbers["_high"]

    none = stats.binomtest(0, 3).proportion_ci(method="wilson")
    every = stats.binomtest(3, 3).proportion_ci(method="wilson")
    sizes = pd.Series([2, 0, 1, 4])  # a sentence with nothing to count is no evidence
    counts = pd.DataFrame({"gold": sizes, "clean_found": sizes, "clean_right": sizes})
    assert interval(f1_cell(counts, "clean")) == pytest.approx(every)
    assert interval(f1_cell(counts.assign(clean_right=0), "clean")) == pytest.approx(none)
    assert interval(share_cell(sizes * 0, sizes)) == pytest.approx(none)
    assert interval(mean_cell(pd.Series([1.0] * 3), ".1%")) == pytest.approx(every)
    assert interval(mean_cell(pd.Series([1.0] * 3))) == (1, 1)  # edits, which are no share


def test_failures_are_split_by_cause_and_words_are_pooled():
    def words(changed, retokenised):
        return {"fooled_as_pieces": 1, "changed_words": changed, "retokenised_words": retokenised}

    outcomes = [
        outcome(0, "a", "b", diagnostics=words(3, 1)),
        outcome(1, "a", "b", diagnostics=words(1, 1)),
        *(outcome(n, "a", diagnostics={"fooled_as_pieces": 0}) for n in (2, 3)),
        outcome(4, "a", diagnostics={"fooled_as_pieces": 1}),
        outcome(5, "a", diagnostics={"fooled_as_pieces": 1}, reason="query budget of 1 spent"),
        outcome(6, "a", status="already_wrong"),
    ]
    run = Measured(store.outcome_table(outcomes).to_pandas())
    keys = ("retokenised_words", "failed_to_optimise", "failed_by_retokenising", "failed_at_budget")
    shown = [table_columns()[key](run).text.split()[1] for key in keys]
    assert shown == ["(2/4)", "(2/4)", "(1/4)", "(1/4)"]
    older = Measured(run.outcomes.drop(columns="diagnostics"))
    assert table_columns()["retokenised_words"](older).numbers[""] is None


@given(st.text("ab c", max_size=12), st.text("ab c", max_size=12))
def test_what_is_not_marked_is_the_same_in_both_texts(text, adversarial):
    def unmarked(entry):
        return [c for n, c in enumerate(entry.text) if not any(a <= n < b for a, b in entry.marks)]

    before, after = marked_texts(text, adversarial, edits_between(text, adversarial))
    assert unmarked(before) == unmarked(after)


def test_a_long_example_is_cut_round_its_edit_and_stored_whole(tmp_path):
    text = "word " * 500 + "superb " + "word " * 500
    run = saved_run(tmp_path, "x", [outcome(0, text, text.replace("superb", "sup3rb"))])
    table, shown = built(tmp_path, job([run], kind="examples"))
    assert "sup<b>3</b>rb" in shown and "sup<b>e</b>rb" in shown
    assert len(shown) < 1500 and table["text"].item() == text


@given(st.text())
def test_latex_is_ascii_whatever_the_text(text):
    assert escape(text).isascii()


@pytest.mark.exhaustive
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("main", ["table.tex", "paper.tex"])
def test_latex_compiles_alone_and_as_input_whatever_the_examples_hold(tmp_path, main):
    rows = [
        outcome(n, text, f"{text[:9]}\\{text[10:]}}}", text[:30], target={"context": text})
        for n, text in enumerate(AWKWARD * 2)
    ]
    run = saved_run(tmp_path, "a_b", rows)
    built(tmp_path, job([run], kind="examples", title=AWKWARD[0], note=AWKWARD[2]))
    (tmp_path / "table.tex").rename(tmp_path / "examples.tex")
    built(tmp_path, job([run | {"paper": {"success": 5}}] * 30, ["success", "victim_passes"]))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}Text\input{table}\input{examples}\end{document}"
    )
    for name in [main, *["examples.tex"] * (main == "table.tex")]:
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:]
        assert (tmp_path / name).with_suffix(".pdf").stat().st_size > 1000


def drawn(folder, spec):
    paths = [folder / f"figure.{kind}" for kind in ("parquet", "png", "pdf")]
    build_figure(spec, *paths)
    assert paths[2].read_bytes().startswith(b"%PDF")
    assert len(Image.open(paths[1]).getcolors(10**6)) > 20
    return pd.read_parquet(paths[0])


def test_success_against_budget_counts_what_was_broken_by_then(tmp_path):
    rows = [outcome(n, "abc", text, passes=p) for n, (text, p) in enumerate(
        [("xbc", 4), ("xyc", 4), ("xbc", 90), (None, 2)]
    )]  # fmt: skip
    runs = [saved_run(tmp_path, "x", rows), rated_run(tmp_path, "none", 0, 2)]
    data = drawn(tmp_path, job(runs, kind="budget", title=r"$\nonsense$"))
    curves = data[data["attack"] == "x"].groupby("budget_of")
    points = {kind: dict(rows[["budget", "success"]].values) for kind, rows in curves}
    assert points == {"victim_passes": {1: 0, 4: 0.5, 90: 0.75}, "edit_distance": {1: 0.5, 2: 0.75}}


def test_a_sweep_keeps_each_value_beside_its_figures(tmp_path):
    runs = [rated_run(tmp_path, f"x{n}", n, 4 - n, settings={"beta": -n / 2}) for n in (0, 1, 4)]
    runs = [run | {"attack": "x"} for run in runs]
    data = drawn(tmp_path, job(runs, ["success", "queries"], kind="sweep", swept="beta"))
    assert data[["beta", "success"]].values.tolist() == [[0, 0], [-0.5, 0.25], [-2, 1]]


@pytest.mark.parametrize("kind", ["sweep", "bars", "budget"])
def test_one_victim_on_two_data_sets_is_not_drawn_as_one(tmp_path, monkeypatch, kind):
    figures = []
    monkeypatch.setattr(
        Figure, "savefig", lambda self, path, **_: figures.append(self) or path.touch()
    )
    run = rated_run(tmp_path, "x", 1, 1, settings={"beta": 0})
    spec = job(
        [run, run | {"data": "other"}], ["success"], kind=kind, swept="beta" * (kind == "sweep")
    )
    build_figure(spec, *(tmp_path / name for name in ("f.parquet", "f.png", "f.pdf")))
    axes = figures[0].axes
    names = (
        axes[0].get_legend_handles_labels()[1] if kind == "sweep" else [a.get_title() for a in axes]
    )
    assert {name.split(",")[0] for name in names} == {"toy", "other"}
