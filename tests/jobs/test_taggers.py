"""One tagger under many names, and its data in many schemes, gives one audit."""

import json
import re
import shlex
import shutil

import pandas as pd
import pytest
import tiny
from commands import snakemake

from subvert import api
from subvert.audit.saved import replay_audit
from subvert.errors import InputError

NAMELESS = [f"LABEL_{index}" for index in range(len(tiny.TAGS))]
TOLD = dict(zip(tiny.TAGS, NAMELESS, strict=True))
QUICK = {"attack": "deepwordbug", "check_meaning": False, "quiet": True}
COLUMNS = ["row", "token_start", "token_end", "label", "status", "adversarial_text"]


def renamed(zoo, folder, labels, seed=0):
    shutil.copytree(zoo.trained("bert", "tagging", seed), folder)
    config = json.loads((folder / "config.json").read_text())
    assert tuple(config["id2label"].values()) == tiny.TAGS
    config |= {"id2label": dict(enumerate(labels)), "label2id": None}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def rows(spell=list, count=6):
    examples = tiny.examples("tagging", count, 3)
    return [{"tokens": list(e.tokens), "tags": spell(e.tags)} for e in examples]


def bilou(tags):
    lasts = [after[0] != "I" for after in (*tags[1:], "O")]
    closed = {"B": "U", "I": "L", "O": "O"}
    return [closed[t[0]] + t[1:] if last else t for t, last in zip(tags, lasts, strict=True)]


def numbers(tags, order=tiny.TAGS):
    return [order.index(tag) for tag in tags]


def figures(model, data, out, **options):
    """The outcomes, the counts behind F1, and the caveats."""
    audit = api.attack(model, data, out=out, **options, **QUICK)
    counts = pd.read_parquet(out / "metrics/entity_counts.parquet").to_dict("list")
    return audit.outcomes[COLUMNS].fillna("").to_dict("records"), counts, audit.summary["caveats"]


@pytest.fixture(scope="module")
def nameless(zoo, tmp_path_factory):
    return renamed(zoo, tmp_path_factory.mktemp("taggers") / "nameless", NAMELESS)


@pytest.fixture(scope="module")
def plain(zoo, tmp_path_factory):
    found = figures(zoo.trained("bert", "tagging"), rows(), tmp_path_factory.mktemp("plain"))
    _, counts, caveats = found
    assert sum(counts["gold"]) == sum(counts["clean_right"]) == 12 > sum(counts["attacked_right"])
    assert not caveats
    return found


def test_the_advice_for_a_nameless_tagger_leads_to_the_true_figures(nameless, plain, tmp_path):
    with pytest.raises(InputError) as refused:
        api.attack(nameless, rows(), **QUICK)
    flags = shlex.split(re.search("--map-label.*", str(refused.value)).group())
    told = dict(flag.split("=") for flag in flags[1::2])
    assert figures(nameless, rows(), tmp_path, map_label=told) == plain
    assert replay_audit(tmp_path, None, None).still_fooled.value == 1


@pytest.mark.parametrize("spell", [bilou, numbers])
@pytest.mark.parametrize("named", [True, False])
def test_other_spellings_of_the_data_change_no_figure(zoo, nameless, plain, spell, named, tmp_path):
    model, told = (zoo.trained("bert", "tagging"), {}) if named else (nameless, TOLD)
    assert figures(model, rows(spell), tmp_path, map_label=told) == plain


def test_own_predictions_of_a_nameless_tagger_need_its_tags(nameless, plain, tmp_path):
    with pytest.raises(InputError, match="Nothing says which tags"):
        api.attack(nameless, rows(), own_predictions=True, **QUICK)
    assert (
        figures(nameless, rows(), tmp_path, own_predictions=True, map_label=TOLD)[:2] == plain[:2]
    )


def test_numbered_tags_in_another_order_stop_the_run(zoo):
    order = ("O", "B-PER", "I-PER", "B-LOC", "I-LOC")
    with pytest.raises(InputError, match=r"seem mixed up.*1=B-PER"):
        api.attack(zoo.trained("bert", "tagging"), rows(lambda t: numbers(t, order)), **QUICK)


def test_untyped_tags_give_whole_entities(zoo, plain):
    audit = api.attack(zoo.trained("bert", "tagging"), rows(lambda t: [x[0] for x in t]), **QUICK)
    spans = audit.outcomes[COLUMNS[:3]].to_dict("records")
    assert spans == [{key: row[key] for key in COLUMNS[:3]} for row in plain[0]]
    assert audit.clean_accuracy.value == 1


@pytest.mark.exhaustive
def test_a_nameless_proxy_and_from_label_use_the_datas_types(zoo, nameless, tmp_path):
    options = QUICK | {"attack": "scalpel", "from_label": "loc", "max_queries": 8}
    proxy = renamed(zoo, tmp_path / "proxy", NAMELESS, seed=1)
    ours = api.attack(nameless, rows(count=3), proxy=proxy, map_label=TOLD, **options)
    named, named_proxy = (zoo.trained("bert", "tagging", seed) for seed in (0, 1))
    theirs = api.attack(named, rows(count=3), proxy=named_proxy, **options)
    assert set(ours.outcomes["label"]) == {"LOC"}
    assert ours.outcomes[COLUMNS].equals(theirs.outcomes[COLUMNS])


@pytest.mark.exhaustive
def test_hardening_learns_the_same_under_other_names(zoo, nameless, tmp_path):
    def weights(name, model, spell, **told):
        plan = {"epochs": 1}
        data, out = rows(spell, 12), tmp_path / name
        api.harden(model, data[2:], test=data[:2], out=out, training=plan, **told, **QUICK)
        return (out / "model.safetensors").read_bytes()

    named = weights("named", zoo.trained("bert", "tagging"), list)
    assert weights("nameless", nameless, bilou, map_label=TOLD) == named


@pytest.mark.exhaustive
def test_the_workflow_names_a_tagger_by_label_names(nameless, tmp_path):
    pd.DataFrame(rows(numbers)).to_parquet(tmp_path / "rows.parquet")
    data = {
        "task": "tagging",
        "test": str(tmp_path / "rows.parquet"),
        "label_names": list(tiny.TAGS),
    }
    run = {"data": "toy", "victim": "nameless", "attack": "deepwordbug"}
    config = {
        "datasets": {"toy": data},
        "models": {"nameless": {"checkpoint": str(nameless)}},
        "attacks": {"deepwordbug": {"method": "deepwordbug"}},
        "tables": [
            {"name": "t", "title": "t", "runs": [run], "columns": ["clean_f1", "f1_under_attack"]}
        ],
    }
    code, log = snakemake(tmp_path, config)
    assert code == 0, log
    outcomes = pd.read_parquet(tmp_path / "results/runs/toy/nameless/deepwordbug/outcomes.parquet")
    assert sorted(outcomes["label"]) == ["LOC"] * 6 + ["PER"] * 6
    assert set(outcomes["status"]) <= {"success", "failed"}
