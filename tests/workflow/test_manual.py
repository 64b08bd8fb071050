"""Every code block of the README and the manual, as it is written, with tiny models."""

import pytest
from commands import ROOT
from heads import with_head
from manual import (
    PAGES,
    RECIPE,
    VERDICTS,
    blocks,
    commands,
    plan_configs,
    run_commands,
    run_python,
    run_recipe,
    unredirected,
)
from toy_files import write_rows

RUN_BY_ITS_OWN_TEST = "own-attack.md"
# They plan the paper preset, start Harper, and repeat the README's commands at greater length.
SLOW_COMMANDS = {"cluster.md", "metrics.md", "taggers.md", "training.md", "tutorial.md"}


def pages_with(language, slow=()):
    pages = [p for p in PAGES if blocks(p, language) and p.name != RUN_BY_ITS_OWN_TEST]
    marks = dict.fromkeys(slow, pytest.mark.exhaustive)
    cases = [pytest.param(page, id=page.name, marks=marks.get(page.name, ())) for page in pages]
    return pytest.mark.parametrize("page", cases)


def test_no_block_is_of_a_kind_that_nothing_runs():
    for page in PAGES:
        if page.name != RUN_BY_ITS_OWN_TEST:
            assert blocks(page, r"\w+") == blocks(page, "sh|python|yaml|csv|text")
            assert len(blocks(page, "csv")) == (page.name == "tutorial.md")
            assert page.read_text("utf-8").count("```") == 2 * len(blocks(page, r"\w+"))
            assert {words[0] for words in commands(page)} <= {"subvert", "snakemake", "make"}


@pytest.mark.hub  # for Harper
@pages_with("sh", SLOW_COMMANDS)
def test_commands(page, project, subvert):
    run_commands(page, project, subvert)


GATES = [words[1:] for page in PAGES for words in commands(page) if words[1:2] == ["gate"]]
GATES = [words for words in GATES if "films.csv" not in words]  # no tiny model knows its words


@pytest.mark.parametrize(
    "words",
    [pytest.param(w, marks=[pytest.mark.exhaustive] * ("--defence" in w)) for w in GATES],
    ids=" ".join,
)
def test_each_gate_passes_the_sound_model_and_fails_a_wrong_one(words, project, subvert, zoo):
    write_rows(project / words[2], "text", 10)  # enough to clear a floor of 0.7
    wrong = with_head(zoo, {"negative": (0, 0), "positive": (-1, 0)}, folder=project / "wrong")
    flags = [*unredirected(words)[2:], "--tolerance", "0.25"]  # which ten rows can rule out
    if not {"--attack", "--defence"} & set(flags):  # a short search treats equal models equally
        flags += ["--set", "scalpel.first_tries=3", "--set", "scalpel.alphabet=x"]
    # Behind a defence it is another model, which may lose a target that ten rows cannot excuse.
    sound = (0, 3) if "--defence" in flags else (0,)
    for candidate, expected in (("MODEL", sound), (wrong, (1,))):
        code, printed, error = subvert("gate", candidate, *flags)
        assert code in expected and f"gate: {VERDICTS[code]}" in printed, printed + error
        assert ("| Clean accuracy | pass |" in printed) == (candidate == "MODEL"), printed


@pages_with("yaml")
def test_configs(page):
    plan_configs(page)


PYTHON = [
    pytest.param(
        block, id=f"{page.name}-{n}", marks=[pytest.mark.exhaustive] * ("harden(" in block)
    )
    for page in PAGES
    for n, block in enumerate(blocks(page, "python"))
    if page.name != RUN_BY_ITS_OWN_TEST and not block.startswith(RECIPE)
]
RECIPES = [b for b in blocks(ROOT / "docs/functions.md", "python") if b.startswith(RECIPE)]


@pytest.mark.parametrize("block", RECIPES, ids=["scikit-learn", "onnx", "prompt"])
def test_recipes(block, project, subvert):
    run_recipe(block, ROOT / "docs/functions.md", project, subvert)


@pytest.mark.parametrize("block", PYTHON)
def test_python(block, project, endpoint):
    run_python(block, endpoint)
