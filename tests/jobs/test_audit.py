"""`subvert attack`, `try` and `replay`, as a user meets them."""

import json
import shutil

import pandas as pd
import pytest
import tiny
from browser import needs_browser, opened
from disturbed import run_command
from heads import with_head
from toy_files import write_rows

import subvert as api
from subvert.runner.journal import Journal

QUICK = ("--attack", "deepwordbug", "--no-check-meaning")


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


def test_it_says_what_it_worked_out_and_its_summary_agrees_with_the_outcomes(
    subvert, zoo, tmp_path
):
    rows = pd.read_csv(write_rows(tmp_path / "rows.csv", "text", 20))
    rows.loc[:1, "label"] = rows["label"][:2].map({"positive": "negative", "negative": "positive"})
    data = pd.DataFrame(
        {"ID": range(20), "Review": rows["text"], "Verdict": rows["label"].str.upper()}
    )
    data.to_excel(tmp_path / "mine.xlsx", index=False, startrow=2)
    out, model = tmp_path / "out", zoo.trained("bert", "text")
    code, _, notes = subvert("attack", model, tmp_path / "mine.xlsx", "--out", out, *QUICK)
    said = ("Task: text", "text = Review, label = Verdict", "POSITIVE → positive", "(18/20)")
    places = [notes.index(words) for words in (*said, "Time estimate", "deepwordbug")]
    assert (code, places) == (0, sorted(places))

    outcomes, summary = pd.read_parquet(out / "outcomes.parquet"), summary_in(out)
    broken = outcomes[outcomes["status"] == "success"]
    assert (summary["success"]["count"], summary["success"]["total"]) == (len(broken), 18)
    assert summary["accuracy_under_attack"]["count"] == 18 - len(broken)
    by_label = {name: rates["success"]["count"] for name, rates in summary["by_label"].items()}
    assert {k: n for k, n in by_label.items() if n} == broken["label"].value_counts().to_dict()
    for point in summary["attacks"]["deepwordbug"]["success_by_queries"]:
        assert point["count"] == (broken["queries"] <= point["at_most"]).sum()
    spaced = sum("interior" in kinds for kinds in broken["edit_kinds"])
    assert summary["by_edit_kind"]["interior"]["accuracy_under_attack"]["count"] == 18 - spaced
    assert summary["fragile_words"][0]["word"] in (*tiny.GOOD, *tiny.BAD)
    assert not (out / "progress.jsonl").exists()


@pytest.mark.parametrize("task", ["text", "tagging"])
def test_with_no_labels_it_attacks_the_models_own_predictions(subvert, zoo, tmp_path, task):
    examples, out = tiny.examples(task, 5), tmp_path / "out"
    (data := tmp_path / "rows.csv").write_text("\n".join(["Text", *(e.text for e in examples)]))
    code, _, notes = subvert("attack", zoo.trained("bert", task), data, "--out", out, *QUICK)
    assert code == 0 and "own predictions" in notes and summary_in(out)["data"]["own_predictions"]
    expected = [e.label for e in examples] if task == "text" else ["PER", "LOC"] * 5
    assert pd.read_parquet(out / "outcomes.parquet")["label"].tolist() == expected


def test_labels_in_another_order_are_matched_by_name_and_else_refused(subvert, zoo, tmp_path):
    data = write_rows(tmp_path / "rows.csv", "text", 12)
    numbered = pd.read_csv(data).replace({"label": {"negative": "0", "positive": "1"}})
    numbered.to_csv(tmp_path / "numbered.csv", index=False)
    named = with_head(zoo, {"Positive": (1, 0), "Negative": (0, 0)}, folder=tmp_path / "named")
    plain = with_head(zoo, {"LABEL_0": (1, 0), "LABEL_1": (0, 0)}, folder=tmp_path / "plain")

    def attack(model, rows, *flags):
        return subvert(
            "attack", model, rows, "--out", tmp_path / "o", "--overwrite", *QUICK, *flags
        )

    for model, rows, hint in [
        (plain, tmp_path / "numbered.csv", "--map-label 0=LABEL_1 --map-label 1=LABEL_0"),
        (plain, data, "--map-label negative=LABEL_1 --map-label positive=LABEL_0"),
        (named, tmp_path / "numbered.csv", "--map-label 0=Negative --map-label 1=Positive"),
    ]:
        shutil.rmtree(tmp_path / "o", ignore_errors=True)
        code, _, error = attack(model, rows)
        assert (code, len(error.splitlines()), (tmp_path / "o").exists()) == (2, 2, False)
        assert f"12/12 are right with {hint}" in error
        assert "Clean accuracy: 100.0%" in attack(model, rows, *hint.split())[2]
    assert "Clean accuracy: 100.0%" in attack(named, data)[2]


@pytest.mark.parametrize(
    "done", [1, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in (0, 3))]
)
def test_a_stopped_run_goes_on_to_the_same_outcomes(zoo, tmp_path, monkeypatch, done):
    model, data = zoo.trained("bert", "text"), write_rows(tmp_path / "rows.csv", "text", 6)
    options = {"attack": ["zeroe", "deepwordbug"], "worst_case": True, "check_meaning": False}
    whole, keep, seen = api.attack(model, data, **options).outcomes, Journal.keep, []

    def keep_until_killed(self, outcomes):
        for outcome in keep(self, outcomes):
            seen.append(outcome)
            if len(seen) == done + 1:
                raise KeyboardInterrupt
            yield outcome

    monkeypatch.setattr(Journal, "keep", keep_until_killed)
    with pytest.raises(KeyboardInterrupt):
        api.attack(model, data, out=tmp_path / "out", **options)
    journal = tmp_path / "out/progress.jsonl"
    journal.write_bytes(journal.read_bytes()[:-100])  # the last outcome is cut in half
    with pytest.raises(api.InputError, match="differs in seed"):
        api.attack(model, data, out=tmp_path / "out", seed=1, **options)
    resumed = api.attack(model, data, out=tmp_path / "out", **options).outcomes
    pd.testing.assert_frame_equal(resumed, whole)
    assert len(seen) == len(whole) + 1  # only the cut one ran twice


def test_a_replay_in_a_new_process_agrees_and_notices_other_weights(subvert, zoo, tmp_path):
    model = shutil.copytree(zoo.trained("bert", "text"), tmp_path / "model")
    data, out = write_rows(tmp_path / "rows.csv", "text", 8), tmp_path / "out"
    subvert("attack", model, data, "--out", out, *QUICK)
    count = summary_in(out)["success"]["count"]
    code, printed = run_command("replay", out)
    assert code == 0 and "Cannot tell" not in printed
    assert f"100.0% ({count}/{count})" in printed and "changed" not in printed
    shutil.copytree(zoo.trained("bert", "text", seed=1), model, dirs_exist_ok=True)
    assert "The model has changed" in subvert("replay", out)[1]


def test_files_of_the_users_own_are_not_replaced(subvert, zoo, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    data = write_rows(tmp_path / "rows.csv", "text", 2)
    code, _, error = subvert("attack", zoo.trained("bert", "text"), data, "--out", tmp_path, *QUICK)
    assert (code, "in the way" in error, (tmp_path / "report.html").read_text()) == (
        2,
        True,
        "mine",
    )


def test_try_shows_one_attack_and_keeps_text_as_text(subvert, zoo):
    text = "[i]The soup is awful\x1b"
    code, printed, _ = subvert("try", zoo.trained("bert", "text"), text, "--max-queries", 50)
    first, second, *_ = printed.splitlines()
    assert (code, {first.split()[0], second.split()[0]}) == (0, set(tiny.LABELS))
    assert "[i]The soup is awful<U+001B>" in first.replace("␣", " ") and "\x1b" not in printed
    assert "nothing to edit" in subvert("try", zoo.trained("bert", "text"), " ")[1]
    assert (
        "LOC (Oslo)"
        in subvert("try", zoo.trained("bert", "tagging"), "Anna left Oslo.", "--max-queries", 9)[1]
    )


@needs_browser
def test_the_report_fits_a_phone_can_be_searched_and_keeps_text_as_text(tmp_path):
    markup = "</script><img src=x onerror=\"document.title='ran'\"> {{ 7*7 }} lovely\u200b\u202e"
    rows = [(markup, "<b>"), *((f"lovely dish {n} {'x' * 90}", "<b>") for n in range(40))]

    def classify(texts):
        return ["<b>" if "lovely" in text else "other" for text in texts]

    api.attack(classify, rows, out=tmp_path, max_edits=30, check_meaning=False)
    with opened(tmp_path / "report.html") as page:
        assert page.title() == "subvert: audit of classify"
        assert "100.0%" in page.locator(".conclusion").first.inner_text()
        assert page.locator("article b").first.inner_text() == "<b> → other"
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True, True]
        assert page.locator("article:visible").count() == 5
        page.click("#more")
        assert page.locator("article:visible").count() == 41
        page.fill("#search", "ONERROR lovely")
        (example,) = page.locator("article:visible").all()
        shown = markup.replace("\u200b\u202e", "U+200BU+202E")
        assert example.locator(".before").inner_text() == shown
        assert example.locator(".after mark kbd").count() > 0  # a look-alike, given away
        assert page.inner_text("#count") == "1 of 41"


def test_the_report_gives_its_main_figure_once_and_marks_each_bound():
    rows = [(f"lovely dish {n}", "a") for n in range(7)] + [(f"dish {n}", "b") for n in range(4)]

    def classify(texts):
        return ["a" if "lovely" in text else "b" for text in texts]

    audit = api.attack(classify, rows, max_edits=9, check_meaning=False, quiet=True)
    assert (audit.accuracy_under_attack.count, audit.accuracy_under_attack.total) == (4, 11)
    assert audit.html.count("36.4%") == audit.html.count("at most 36.4%") == 1
    assert "Under attack, at most" in audit.html


@pytest.mark.parametrize(("texts", "words"), [([], "no figure"), (["a dish"], "may be higher")])
def test_the_headline_does_not_pass_untried_targets_off_as_broken(texts, words):
    options = {"settings": {"scalpel": {"protect": ["numbers"]}}, "max_queries": 9}
    rows = [(text, "a") for text in ["555", "777", *texts]]
    scores = {"a": 0.9, "b": 0.1}
    audit = api.attack(lambda sent: [scores] * len(sent), rows, check_meaning=False, **options)
    assert audit.summary["untried"] == 2
    assert words in audit.summary["conclusions"]["Under attack"]
    assert (audit.summary["next"]["command"] is None) == (not texts)
