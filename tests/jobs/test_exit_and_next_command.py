"""What a script or a reader does after a command: its exit status, and the next command."""

import json
import shlex
from pathlib import Path

import pytest
from heads import with_head
from toy_files import write_rows

import subvert as api

SERVE = """
import csv

ROWS = {row["text"]: row["label"] for row in csv.DictReader(open("rows.csv"))}

def down(texts):
    raise ConnectionError("no route")

def nothing(texts):
    return [None] * len(texts)

def only_clean(texts):
    return [ROWS[text] for text in texts]

def works(texts):
    return [ROWS.get(text, "negative") for text in texts]

def nearly_works(texts):
    if next(iter(ROWS)) in texts:
        raise TimeoutError
    return works(texts)
"""
QUICK = ("--no-check-meaning", "--max-queries", 3)


@pytest.fixture(autouse=True)
def beside_some_functions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("restored-afterwards")
    write_rows(Path("rows.csv"), "text", 4)
    Path("serve.py").write_text(SERVE)


@pytest.mark.parametrize("function", ["down", "nothing", "only_clean"])
def test_an_audit_that_errors_left_without_a_result_ends_with_3(subvert, function):
    code, _, error = subvert("attack", f"serve.py:{function}", "rows.csv", "--out", "a", *QUICK)
    assert code == 3 and "no result" in error and Path("a/report.html").exists()
    assert subvert("measure", "a")[0] == 3
    code, _, error = subvert("export", "a")
    assert code == 2 and "no result" in error and not Path("a/rows.jsonl").exists()


def test_one_error_among_results_ends_with_0(subvert):
    assert subvert("attack", "serve.py:nearly_works", "rows.csv", "--out", "a", *QUICK)[0] == 0
    assert json.loads(Path("a/summary.json").read_text())["errors"] == 1


def test_no_command_ends_with_0_on_a_model_that_answers_nothing(subvert, zoo):
    rows = {"negative": (0, 0), "positive": (1, float("nan"))}
    model = with_head(zoo, rows, folder=Path("nan"))
    assert subvert("attack", "serve.py:works", "rows.csv", "--out", "good", *QUICK)[0] == 0
    commands = [
        ["attack", model, "rows.csv", "--out", "a"],
        ["try", model, "The film is lovely."],
        ["try", "serve.py:down", "The film is lovely."],
        ["noise", model, "rows.csv", "--out", "n"],
        ["noise", "serve.py:down", "rows.csv", "--out", "n"],
        ["harden", model, "rows.csv", "--out", "h"],
        ["replay", "good", "--model", model],
        ["replay", "good", "--model", "serve.py:nothing"],
        ["compare", "good", "a"],
    ]
    assert [command for command in commands if subvert(*command)[0] not in (2, 3)] == []


def next_words(folder):
    return shlex.split(json.loads(Path(folder, "summary.json").read_text())["next"]["command"])[1:]


@pytest.mark.parametrize(
    "flags",
    [
        "--preset=realistic --no-check-meaning",
        "--preset=realistic --set=scalpel.first_tries=9 --no-check-meaning --no-noise --seed=3",
        "--attack=zeroe --max-queries=5 --metric=words_changed --no-check-meaning",
    ],
)
@pytest.mark.parametrize("command", ["attack", "harden"])
def test_the_next_command_keeps_the_flags_as_they_were_given(subvert, zoo, flags, command):
    limit = ["--limit=3"] if command == "attack" else []
    model, data = zoo.trained("bert", "text"), write_rows(Path("more.csv"), "text", 6)
    subvert("attack", model, data, *flags.split(), *limit, "--max-edits=2", "--out", "a")
    words = next_words("a")
    kept = {word for word in words[3:] if not word.startswith(("--limit", "--out", "--test"))}
    assert (words[0], kept) == (command, {*flags.split(), "--max-edits=2"})


def test_the_next_command_of_a_function_keeps_its_cap_on_calls_and_its_defence(subvert):
    flags = {"--max-calls=90", "--batch-size=2", "--no-check-meaning", "--defence=unicode"}
    subvert("attack", "serve.py:works", "rows.csv", *flags, "--limit=3", "--out", "a")
    assert set(next_words("a")[3:]) == flags | {"--out=audit-all"}
    assert subvert(*next_words("a"))[0] == 0
    words = next_words("audit-all")
    assert words[0] == "noise" and {"--defence=unicode", "--batch-size=2"} <= set(words)
    assert subvert(*words)[0] == 0


@pytest.mark.parametrize("options", [{"preset": "realistic"}, {"attack": "pwws"}])
def test_the_next_command_to_harden_runs(subvert, zoo, options):
    given = {"check_meaning": False, "noise": False, "max_queries": 30, **options}
    api.attack(zoo.trained("bert", "text"), "rows.csv", out="a", **given)
    words = next_words("a")
    words[words.index("TRAINING_DATA")] = write_rows(Path("train.csv"), "text", 8, seed=1)
    assert subvert(*words, "--epochs", 1)[0] == 0
