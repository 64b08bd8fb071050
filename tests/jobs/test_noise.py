"""Random noise, the realistic preset, an audit's conclusions, and the work on saved audits."""

import json
import shlex
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import transformers as hf
from heads import with_head
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA
from toy_files import write_rows

import subvert as api
from subvert.audit.classes import ranked_classes
from subvert.errors import InputError
from subvert.lexicon.slips import is_one_slip, slips_in
from subvert.lexicon.tables import makes_real_word
from subvert.noisy_text.drawing import KINDS, USUAL_KINDS, noisy
from subvert.records import Span
from subvert.reporting.change import Change
from subvert.tasks.reading import read_corpus
from subvert.tasks.tagging.raw_text import keeps_spaces
from subvert.text import apply_edits

SMALL = {"scalpel": {"first_tries": 8, "tries": 6, "rounds": 4, "alphabet": "aeiost -"}}
QUICK = {"check_meaning": False, "quiet": True, "settings": SMALL}
TEXT = "Because, café; their! résumé, people. naïve, really? déjà, different. Zoë's, believe;"


@pytest.mark.parametrize("kind", KINDS)
def test_the_share_of_words_changed_is_the_rate(kind):
    drawn = [noisy(TEXT, kind, 0.2, draw, 0, False) for draw in range(400)]
    assert np.mean([each.changed / each.words for each in drawn]) == pytest.approx(0.2, abs=0.01)
    words = TEXT.split()
    for each in drawn:
        if kind == "appended":
            assert (
                each.text.startswith(TEXT) and len(each.text.split()) == len(words) + each.changed
            )
        elif kind not in ("spacing", "spaced", "mixed"):
            assert (
                sum(a != b for a, b in zip(words, each.text.split(), strict=True)) == each.changed
            )
        assert each.text != TEXT


@pytest.mark.parametrize(
    ("kind", "text", "possible"),
    [
        ("keyboard", "Q", {"W", "A"}),
        ("swap", "aab", {"aba"}),
        ("drop", "ab", {"a", "b"}),
        ("double", "ab", {"aab", "abb"}),
        ("ocr", "m", {"rn"}),
        ("case", "ab", {"AB", "Ab"}),
        ("punctuation", "don't , 3.5", {"dont 3.5"}),
        ("accents", "é й", {"e й"}),
        ("spacing", "ab c", {"a b c", "abc"}),
        ("leetspeak", "test", {"7357"}),
        ("lookalike", "cat", {"\u0441\u0430t"}),
        ("spaced", "cat!", {"c a t!"}),
    ],
)
def test_each_kind_makes_what_it_says(kind, text, possible):
    assert {noisy(text, kind, 1, draw, 0, False).text for draw in range(40)} == possible


def test_misspellings_are_real_ones_in_the_words_own_case():
    assert "Becuase," in {noisy("Because,", "misspelling", 1, n, 0, False).text for n in range(200)}


@given(st.text("aB é,.\n1好\u0301\u200b", max_size=20), st.sampled_from(KINDS), st.integers(0, 9))
def test_for_a_tagger_no_space_moves_and_no_token_goes(text, kind, draw):
    found = noisy(text, kind, 0.5, draw, 0, True)
    assert keeps_spaces(text, found.text) and (found.can_change or found.text == text)


def test_the_interval_takes_the_row_as_its_unit():
    old, new = pd.Series([0] * 3 + [1] * 47), pd.Series([1] * 3 + [0] + [1] * 46)
    tenfold = Change.between(old.repeat(10), new.repeat(10), old.index.repeat(10))
    assert Change.between(old, new).bounds() == pytest.approx(tenfold.bounds())
    assert tenfold.interval == pytest.approx((-0.05327, 0.13019), abs=1e-4)  # Bonett and Price's


@pytest.mark.parametrize("task", ["text", "pair", "tagging"])
def test_noise_runs_every_kind_on_every_task(zoo, subvert, tmp_path, task):
    model, rows = zoo.trained("bert", task), write_rows(tmp_path / "rows.csv", task, 6)
    code, printed, error = subvert("noise", model, rows, "--out", tmp_path / "n", "--rate", 0.5)
    assert code == 0 and "leetspeak" in printed, error
    found = pd.read_parquet(tmp_path / "n/noise.parquet")
    assert tuple(found["kind"].unique()) == USUAL_KINDS and found["noisy_prediction"].notna().all()
    losses = {f["kind"]: f for f in json.loads((tmp_path / "n/noise.json").read_text())["losses"]}
    assert (losses["accents"]["cannot_change"], losses["accents"]["loss"]["value"]) == (6, None)
    own = found[found["kind"] == "leetspeak"]
    right = [(own[column] == own["label"]).mean() for column in ("prediction", "noisy_prediction")]
    assert losses["leetspeak"]["loss"]["value"] == pytest.approx(right[0] - right[1])
    if task == "text":
        said = hf.pipeline("text-classification", model)(list(found["noisy_text"]), batch_size=64)
        assert [answer["label"] for answer in said] == list(found["noisy_prediction"])
    assert subvert("noise", model, rows, "--out", tmp_path / "n")[0] == 2


def test_noise_on_a_function_counts_its_errors_and_refuses_too_much():
    def classify(texts):
        if any("3" in text for text in texts):
            raise ValueError
        return ["a"] * len(texts)

    found = api.noise(classify, [("the end", "a")], kind="leetspeak", rate=1, quiet=True)
    assert found.summary["losses"][0]["unanswered"] == 2 and "count as wrong: 2" in found.markdown
    with pytest.raises(InputError, match="kind of noise"):
        api.noise(classify, ["a"], kind="typo")
    with pytest.raises(InputError, match="limits are"):
        api.noise(classify, ["a"] * 4000, draws=100)


def test_a_slip_is_one_edit_in_a_plain_word_that_spells_nothing():
    text = "Not three, 2nd-rate A4paper: see www.example.com or anna@mail.org, lovely form"
    edited = [apply_edits(text, [edit]) for edit in slips_in(text, Span(0, len(text)))]
    changed = {
        old
        for new in edited
        for old, word in zip(text.split(), new.split(), strict=True)
        if old != word
    }
    assert changed == {"2nd-rate", "lovely", "form"}
    assert all(OSA.distance(text, new) == 1 and not makes_real_word(text, new) for new in edited)
    assert (
        all(is_one_slip(text, new) for new in edited) and text.replace("lovely", "lvoely") in edited
    )
    assert not any(
        is_one_slip(text, text.replace(*pair)) for pair in [("form", "from"), ("lov", "lxv")]
    )


@pytest.fixture(scope="module")
def audits(zoo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's")
    frame = pd.read_csv(write_rows(folder / "rows.csv", "text", 12))
    frame = pd.DataFrame({"Body": frame["text"], "Mood": frame["label"].str[:3]})
    frame.to_csv(rows := folder / "rows.csv", index=False)
    given = {"label_column": "Mood", "map_label": {"pos": "positive", "neg": "negative"}}
    given |= {"check_meaning": False, "quiet": True}
    model = zoo.trained("bert", "text")
    slips = api.attack(model, rows, out=folder / "slips", preset="realistic", **given)
    plain = api.attack(model, rows, out=folder / "plain", settings=SMALL, **given)
    return folder, slips, plain


def test_the_realistic_preset_makes_one_slip_and_its_report_answers_the_four_questions(audits):
    folder, audit, _ = audits
    pairs = audit.examples[["text", "adversarial_text"]].to_numpy()
    assert len(pairs) and all(is_one_slip(*pair) for pair in pairs)
    said, opening = audit.summary["conclusions"], audit.html.partition("</header>")[0]
    assert list(said) == [
        "One believable slip",
        "Clean",
        "Everyday noise",
        "With no cap",
        "The weakest class",
    ]
    assert f"{audit.summary['one_edit_accuracy']['value']:.1%}" in said["One believable slip"]
    assert (
        "pos →" not in opening and "rounds" not in opening and "What to do" in audit._repr_html_()
    )
    words = shlex.split(audit.summary["next"]["command"])
    assert {"harden", f"--test={folder / 'rows.csv'}", "--map-label=pos=positive"} <= set(words)
    with pytest.raises(InputError, match="cannot be limited to one slip"):
        api.attack("model", ["a"], preset="realistic", attack="pwws")


def test_a_function_gets_noise_only_if_asked_and_one_with_labels_alone_gets_slips():
    def classify(texts):
        return ["a" if "lovely" in text else "b" for text in texts]

    given = {"check_meaning": False, "quiet": True, "preset": "realistic"}
    plain, asked = (
        api.attack(classify, [("a lovely day", "a")], noise=n, **given) for n in (None, True)
    )
    assert plain.noise is None and len(asked.noise) == 3
    assert is_one_slip(*plain.examples[["text", "adversarial_text"]].to_numpy()[0])


def test_classes_are_told_apart_though_the_attack_breaks_them_all():
    rows = [("firm", 4, "weak")] * 9 + [("firm", 1, "weak")] + [("weak", 1, "firm")] * 10
    outcomes = pd.DataFrame(rows, columns=["label", "edit_distance", "adversarial_prediction"])
    found = ranked_classes(outcomes.assign(status="success", prediction=outcomes["label"]))
    ranking = [(c.label, c.accuracy.value, c.errors_go_to) for c in found.ranking]
    assert (found.within_edits, ranking) == (1, [("weak", 0, "firm"), ("firm", 0.9, "weak")])


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_export_writes_the_datas_own_columns_and_labels(audits, subvert, tmp_path, suffix):
    folder, _, audit = audits
    out = tmp_path / f"rows{suffix}"
    assert subvert("export", folder / "plain", "--out", out)[0] == 0
    read = {".jsonl": lambda p: pd.read_json(p, lines=True), ".csv": pd.read_csv}
    rows = read.get(suffix, pd.read_parquet)(out)
    assert list(rows["Body"]) == list(audit.examples["adversarial_text"])
    assert list(rows["Mood"]) == list(audit.examples["label"].str[:3])
    assert subvert("export", folder / "plain", "--out", out)[0] == 2


def test_export_keeps_all_of_a_rows_tags_and_refuses_other_data(zoo, tmp_path):
    rows = write_rows(tmp_path / "rows.csv", "tagging", 4)
    audit = api.attack(
        zoo.trained("bert", "tagging"), rows, out=tmp_path / "a", from_label="PER", **QUICK
    )
    api.export(tmp_path / "a", tmp_path / "new.csv")
    old, new = (read_corpus(str(path)).examples for path in (rows, tmp_path / "new.csv"))
    expected = [(o.adversarial_text, old[o.row].tags) for o in audit.examples.itertuples()]
    assert expected and [(e.text, e.tags) for e in new] == expected
    with pytest.raises(InputError, match="not what was attacked"):
        api.export(tmp_path / "a", data=write_rows(tmp_path / "other.csv", "tagging", 4, 5))


def test_compare_pairs_audits_of_the_same_rows(audits, zoo, subvert, tmp_path):
    folder, slips, plain = audits
    figures = api.compare(folder / "plain", folder / "slips").figures
    changes = {each["figure"]: each["change"]["value"] for each in figures if each["change"]}
    gain = slips.accuracy_under_attack.value - plain.accuracy_under_attack.value
    assert changes == pytest.approx(
        {"Clean accuracy": 0, "Accuracy under attack": gain, "Accuracy under noise": 0}
    )
    assert "settings differ" in subvert("compare", folder / "plain", folder / "slips")[1]
    api.attack(
        zoo.trained("bert", "text"),
        write_rows(tmp_path / "r.csv", "text", 3),
        out=tmp_path,
        **QUICK,
    )
    assert "not of the same rows" in subvert("compare", folder / "plain", tmp_path)[2]


def test_replay_can_fail_a_build_and_takes_a_function(audits, zoo, subvert):
    folder = audits[0] / "plain"
    code, printed, _ = subvert("replay", folder, "--max-failing", 0.5, "--json")
    assert code == 1 and json.loads(printed)["failing"]["value"] == 1
    truth = dict(
        zip(audits[2].examples["adversarial_text"], audits[2].examples["label"], strict=True)
    )
    truth |= dict(zip(audits[2].examples["text"], audits[2].examples["label"], strict=True))
    assert api.replay(folder, lambda texts: [truth[t] for t in texts], max_failing=0).passes
    contrary = with_head(zoo, {"negative": (0, 0), "positive": (-1, 0)})
    assert not api.replay(folder, contrary, max_failing=0.5).passes


def test_a_saved_baseline_gives_the_verdict_of_its_model(zoo, tmp_path):
    model, rows = zoo.trained("bert", "text"), write_rows(tmp_path / "rows.csv", "text", 16)
    wrong = with_head(zoo, {"negative": (0, 0), "positive": (-1, 0)}, folder=tmp_path / "<wrong>")
    given = {"noise": True, "by_class": True, "quiet": True, "settings": SMALL}
    first = api.gate(wrong, rows, baseline=model, out=tmp_path / "first", **given)
    saved = tmp_path / "first/baseline"
    second = api.gate(wrong, rows, baseline=saved, out=tmp_path / "second", **given)
    assert (
        first.plain()["checks"] == second.plain()["checks"]
        and not (tmp_path / "second/baseline").exists()
    )
    decisions = {check.row()[0]: check.decision for check in second.checks}
    assert (
        decisions["Accuracy under noise"] == decisions["Clean accuracy of positive"] == "regression"
    )
    suite = ElementTree.parse(tmp_path / "second/junit.xml").getroot()[0]
    assert (
        int(suite.get("failures"))
        == len(suite.findall("*/failure"))
        == [*decisions.values()].count("regression")
    )
    assert api.gate(model, rows, baseline=saved, tolerance=0.4, **given | {"by_class": False})
    with pytest.raises(InputError, match="did not pass"):
        api.gate(wrong, rows, baseline=tmp_path / "second", **given)
    verdict = tmp_path / "second/gate.json"
    verdict.write_text(json.dumps({**second.plain(), "decision": "pass"}, sort_keys=True))
    assert api.gate(wrong, rows, baseline=verdict.parent, **given).checks  # however it is laid out
    verdict.write_text('{"decision": "pass", "che')
    with pytest.raises(InputError, match="is damaged"):
        api.gate(wrong, rows, baseline=verdict.parent, **given)
    with pytest.raises(InputError, match="replace its own baseline"):
        api.gate(wrong, rows, baseline=tmp_path / "first", out=tmp_path / "first", **given)
    with pytest.raises(InputError, match="differs in max_edits"):
        api.gate(model, rows, baseline=saved, max_edits=2, **given)
    with pytest.raises(InputError, match="of other rows"):
        api.gate(model, rows, baseline=saved, limit=8, **given)


NUMBERED = "def predict(texts): return [1 if 'aa' in t else 2 if 'bb' in t else 10 for t in texts]"


def test_numbered_labels_last_through_the_next_command_replay_and_export(
    subvert, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("restored-afterwards")
    (tmp_path / "serve.py").write_text(NUMBERED)
    rows = pd.DataFrame({"text": ["aa", "bb", "cc"] * 3, "label": [1, 2, 10] * 3})
    rows.to_json("rows.jsonl", orient="records", lines=True)
    flags = ["--to-label", 10, "--max-queries", 9, "--limit", 5, "--no-check-meaning", "--out", "a"]
    assert subvert("attack", "serve.py:predict", "rows.jsonl", *flags)[0] == 0
    summary = json.loads((tmp_path / "a/summary.json").read_text())
    assert "cannot be moved to “10”" in summary["conclusions"]["Under attack"]
    assert subvert(*shlex.split(summary["next"]["command"])[1:], "--no-check-meaning")[0] == 0
    larger = json.loads((tmp_path / "audit-all/summary.json").read_text())
    assert (larger["budget"], larger["data"]["goal"]) == (
        summary["budget"],
        summary["data"]["goal"],
    )
    again = api.replay("a", "serve.py:predict").still_fooled
    assert again.count == again.total == summary["success"]["count"] > 0
    assert set(api.export("a")["label"]) <= {1, 2}
    with pytest.raises(InputError, match="failed on a text: ZeroDivisionError"):
        api.replay("a", lambda texts: 1 / 0)
    with pytest.raises(InputError, match="failed on a text: ZeroDivisionError"):
        api.noise(lambda texts: 1 / 0, "rows.jsonl", quiet=True)


def test_another_tools_junit_file_is_kept(tmp_path):
    (tmp_path / "junit.xml").write_text("<testsuites/>")
    with pytest.raises(InputError):
        api.gate("model", ["a"], out=tmp_path)
    assert (tmp_path / "junit.xml").read_text() == "<testsuites/>"
    assert ElementTree.parse(tmp_path / "junit-subvert.xml").find("*/*/error") is not None
