"""The three configs that ship, and how tables turn into runs."""

import pytest
import yaml
from commands import ROOT

from subvert.errors import InputError
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.config.tables import run_name
from subvert.workflow.plan import WorkflowPlan
from subvert.workflow.tables.jobs import job_inputs

TABLES = [f"cwba_table{n}" for n in range(1, 9)] + [f"tpgd_table{n}" for n in range(1, 12)]
FILES = {"sample": "config.yaml", **{n: f"workflow/presets/{n}.yaml" for n in ("cpu", "paper")}}


def values(name="sample"):
    return yaml.safe_load((ROOT / FILES[name]).read_text())


def with_table(**keys):
    run = {"data": "dbpedia", "victim": "minilm-dbpedia", "attack": "cwba"} | keys.pop("run", {})
    table = {"name": "mine", "title": "Mine", "columns": ["success"], "runs": [run]}
    return values() | {"tables": [table | keys]}


@pytest.mark.parametrize("name", FILES)
def test_each_config_fills_some_of_all_nineteen_tables_and_every_figure(name):
    config = WorkflowConfig.parse(values(name))
    assert set(TABLES) <= set(config.rows)
    assert sum(table.is_figure for table in config.tables) >= 5
    assert [table for table, rows in config.rows.items() if not any(r.ours for r in rows)] == []


def test_the_paper_preset_fills_every_row_under_the_papers_names_and_settings():
    config = WorkflowConfig.parse(values("paper"))
    renamed = {r.ours.victim for rows in config.rows.values() for r in rows if r.ours != r.declared}
    assert {name.split("-")[0] for name in renamed} == {"albert_v1"}
    assert {"use", "languagetool"} <= config.needed_metrics
    runs = {run_name(run): run for run in config.runs}
    cwba, tpgd = (
        runs["ag_news/bert-ag_news/cwba"],
        runs["ag_news/xlnet-ag_news/tpgd+bert-ag_news@correct"],
    )
    assert config.rows_attacked(cwba) == config.rows_attacked(tpgd) == 1000
    assert (config.attack_settings(cwba).steps, config.attack_settings(tpgd).layer) == (300, 7)
    # Nearness and pruning are off anyway, so the ablation's first row is Table 1's run.
    assert config.rows["cwba_table4"][5].run == cwba


def test_the_cpu_preset_fills_every_row_with_a_papers_figure_on_four_victims():
    config = WorkflowConfig.parse(values("cpu"))
    rows = [row for rows in config.rows.values() for row in rows]
    assert [row.declared for row in rows if row.declared.paper and not row.ours] == []
    for data in ("sst2", "mnli", "ag_news"):
        own = [row.ours for row in config.rows["tpgd_table2"] if row.ours and row.ours.data == data]
        recipes = [config.recipe(row.victim) for row in own]
        origins = {recipe.base or recipe.checkpoint for recipe in recipes}
        assert len(origins) == 4 and config.metric("meaning").model not in origins
    assert {run.victim.split("-")[0] for run in config.runs if run.attack == "charmer"} == {
        "minilm"
    }
    sizes = {run_name(run): config.rows_attacked(run) for run in config.runs}
    names = ("minilm-ag_news/cwba", "albert-ag_news/cwba", "bertbase-ag_news/cwba-command")
    assert [sizes[f"ag_news/{name}"] for name in names] == [120, 30, 50]


@pytest.mark.parametrize(
    ("table", "victim"), [("cwba_table1", "minilm-ag_news"), ("tpgd_table2", "minilm-sst2")]
)
def test_the_cpu_preset_gives_each_attack_of_a_first_block_all_the_rows(table, victim):
    config = WorkflowConfig.parse(values("cpu"))
    runs = [row.run for row in config.rows[table] if row.run and row.run.victim == victim]
    assert {config.rows_attacked(run) for run in runs} == {config.datasets[runs[0].data].rows}


def test_a_config_can_name_one_table_of_a_set():
    config = WorkflowConfig.parse(values("cpu") | {"tables": ["tpgd_table2", "ours"]})
    assert list(config.rows) == ["tpgd_table2", "success_by_budget", "meaning_kept"]


def test_an_attack_has_its_own_title_and_note_in_the_tables():
    config = values("cpu")
    config["attacks"]["zeroe"] |= {"title": "Look-alikes", "note": "Only Latin letters."}
    job = WorkflowPlan.from_config(config).table("cwba_table2")
    assert [run["title"] for run in job["runs"][:3]] == ["CWBA", "DeepWordBug", "Look-alikes"]
    assert " ".join(job["set_up"]).count("Only Latin letters.") == 1


def test_each_further_seed_repeats_training_sampling_and_attack():
    config = values() | {"more_seeds": [1, 12]}
    plan, usual = WorkflowPlan.from_config(config), WorkflowPlan.from_config(values())
    assert len(plan.runs) == 3 * len(usual.runs)
    assert WorkflowConfig.parse(plan.config.plain()).models == plan.config.models
    for seed, end in ((0, ""), (1, ".seed1"), (12, ".seed12")):
        victim = f"minilm-dbpedia-adv-tpgd{end}"
        shard = plan.shard(f"dbpedia/{victim}/tpgd+distilbert-dbpedia{end}", 0)
        seeds = {shard.options.seed, shard.plans[0].seed, plan.training(victim).seed}
        assert seeds | {plan.augment(victim).seed} == {seed}
        assert (
            f"/minilm-dbpedia{end}/tpgd+distilbert-dbpedia{end}@" in plan.augment(victim).outcomes
        )
    victims = [run["victim"] for run in plan.table("cwba_table2")["runs"] if run["filled"]]
    assert victims == [f"minilm-snips{end}" for end in ("", ".seed1", ".seed12") for _ in range(5)]
    halved = WorkflowConfig.parse(config | {"row_shares": {"snips/minilm-snips/zeroe": 0.5}})
    assert halved.row_share("snips/minilm-snips.seed12/zeroe") == 0.5
    with pytest.raises(InputError, match="repeats a seed"):
        WorkflowConfig.parse(values() | {"more_seeds": [1, 0]})


@pytest.mark.parametrize("name", FILES)
def test_a_row_with_a_papers_name_runs_the_papers_method(name):
    plan = WorkflowPlan.from_config(values(name))
    shown = {}
    for table in ("cwba_table1", "cwba_table2", "tpgd_table2"):
        for row in plan.table(table)["runs"]:
            if row["filled"]:
                settings = plan.config.attack_settings(plan.runs[row["source"]])
                shown[row["title"]] = getattr(settings, "preset", None)
    assert [shown[title] for title in ("CWBA", "T-PGD", "GBDA")] == ["paper"] * 3
    assert shown["CWBA (our settings)"] == shown["T-PGD (our settings)"] == "default"


def test_only_the_papers_tables_judge_an_entity_by_its_first_tag():
    def first_tag(config):
        config = WorkflowConfig.parse(config)
        run = next(run for run in config.runs if run.data == "snips")
        return config.options(run.victim, run).first_tag

    strict = values()
    strict["datasets"]["snips"]["first_tag"] = False
    own = with_table(run={"data": "snips", "victim": "minilm-snips"})
    assert [first_tag(config) for config in (values(), strict, own)] == [True, False, False]


def test_only_the_papers_tables_measure_in_lower_case():
    kept = values()
    kept["metrics"]["perplexity"] = {"lower_case": False}
    found = [WorkflowConfig.parse(c).metric("perplexity") for c in (values(), kept, with_table())]
    assert [(s.lower_case, s.start_token) for s in found] == [(1, 0), (0, 0), (0, 1)]


def test_a_config_that_names_no_reader_needs_none():
    config = values()
    assert "reader" in WorkflowConfig.parse(config).needed_metrics
    del config["metrics"]["reader"]
    assert "reader" not in WorkflowConfig.parse(config).needed_metrics


def test_the_sample_needs_nothing_but_the_hub_and_says_what_stands_in():
    plan = WorkflowPlan.from_config(values())
    assert not plan.config.needed_metrics & {"use", "languagetool", "harper"}
    notes = " ".join(plan.table("tpgd_table2")["set_up"])
    assert "dbpedia stands in for the paper's sst2" in notes
    assert "minilm-dbpedia (all-MiniLM-L6-v2, fine-tuned on up to 1,000 rows of dbpedia)" in notes
    assert "preset = paper, restarts = 2" in notes and "Rows are drawn at random" in notes


def test_a_model_that_is_both_itself_and_a_stand_in_is_described_once():
    notes = " ".join(WorkflowPlan.from_config(values("cpu")).table("check_tpgd_ag_news")["set_up"])
    assert notes.count("distilbert-base-uncased, fine-tuned on") == 1
    assert "fine-tuned on ag_news) stands in for the paper's bert-ag_news" in notes


def test_a_stand_in_fills_one_data_set_of_a_table_and_prefers_its_namesake():
    rows = WorkflowConfig.parse(values()).rows["cwba_table1"]
    assert {row.declared.data for row in rows if row.ours} == {"dbpedia"}


def test_a_stand_in_for_a_second_model_leaves_the_first_its_row():
    config = values("cpu")
    config["stand_ins"]["names"] |= {"xlnet": "minilm", "albert": "minilm"}
    rows = WorkflowConfig.parse(config).rows["tpgd_table4"]
    assert {row.declared.victim for row in rows if row.ours} == {"bert-sst2", "roberta-sst2"}


def test_the_samples_caps_and_label_stay_out_of_your_own_tables_and_settings():
    def steps(config):
        config = WorkflowConfig.parse(WorkflowConfig.parse(config).plain())
        settings = config.attack_settings(config.runs[0])
        return settings.preset, settings.steps

    paper = values()
    paper["attacks"]["cwba"]["settings"] = {"preset": "paper"}
    assert [steps(values()), steps(with_table()), steps(paper)] == [
        ("paper", 20),
        ("default", 20),
        ("paper", 300),
    ]
    assert WorkflowPlan.from_config(with_table()).table("mine")["label"] == ""


def test_only_narrows_the_runs():
    config = WorkflowConfig.parse(values("paper") | {"only": "sst2/bert-sst2/tpgd*"})
    assert "sst2/bert-sst2/tpgd~beta_0.0+bert-sst2@correct" in map(run_name, config.runs)
    assert {(run.victim, run.attack) for run in config.runs} == {
        ("bert-sst2", "tpgd"),
        ("bert-sst2", "tpgd-tuned"),
    }


def test_a_setting_at_its_usual_value_makes_no_new_run():
    config = WorkflowConfig.parse(with_table(kind="sweep", sweep={"steps": [5, 20]}))
    names = ["dbpedia/minilm-dbpedia/cwba~steps_5", "dbpedia/minilm-dbpedia/cwba"]
    assert [run_name(run) for run in config.runs] == names


def test_retraining_attacks_training_rows_only_and_the_new_model_afresh():
    row = {"data": "snips", "victim": "minilm-snips-adv-cwba", "replay_from": "minilm-snips"}
    plan = WorkflowPlan.from_config(with_table(run=row, columns=["replayed_success", "success"]))
    examples = {name: plan.shard(name, 0).examples for name in plan.runs}
    assert examples == {
        "snips/minilm-snips-adv-cwba/cwba": "results/data/snips/test.parquet",
        "snips/minilm-snips/cwba": "results/data/snips/test.parquet",
        "snips/minilm-snips/cwba@train": "results/data/snips/train.parquet",
    }
    assert "cwba@train" in plan.augment(row["victim"]).outcomes
    assert f"results/runs/snips/minilm-snips/cwba/replays/{row['victim']}.parquet" in job_inputs(
        plan.table("mine")
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"run": {"victim": "minilm"}}, "Unknown model 'minilm'"),
        ({"run": {"attack": "tpgd"}}, "needs a proxy"),
        ({"run": {"attack": None}}, "needs an attack"),
        ({"run": {"settings": {"step": 1}}}, "'cwba.step'"),
        ({"run": {"paper": [1]}}, "for each of paper_columns"),
        ({"run": {"replay_on": "other"}}, "Unknown model 'other'"),
        (
            {"run": {"data": "snips", "victim": "minilm-snips"}, "sample": "correct"},
            "sample: random",
        ),
        ({"columns": ["sucess"]}, "Did you mean 'success'"),
        ({"columns": ["clean_f1"]}, "needs tagging data"),
        ({"columns": ["attachable_pieces"]}, "needs the `length`"),
        ({"columns": []}, "needs columns"),
        ({"kind": "sweep"}, "go together"),
        ({"kind": "readers"}, "Unknown column 'success'"),
    ],
)
def test_mistakes_in_a_table_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        WorkflowConfig.parse(with_table(**keys))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c["attacks"]["cwba"].update(settings={"step": 1}), "'cwba.step'"),
        (lambda c: c["attacks"]["cwba"].update(by_data={"snip": {}}), "Did you mean 'snips'"),
        (lambda c: c["models"]["minilm-snips"].update(checkpoint="x"), "either checkpoint"),
        (lambda c: c["models"]["minilm-dbpedia-adv-tpgd"].pop("proxy"), "needs a proxy"),
        (
            lambda c: c["models"].update({"minilm-snips": {"checkpoint": "x"}}),
            "needs base and data",
        ),
        (lambda c: c["attacks"].update(w={"worst_of": ["cwba", "cwba"]}), "a different one"),
        (lambda c: c["attacks"]["cwba"].update(worst_of=["tpgd"]), "either a method"),
        (lambda c: c.update(shard_rows=0), "Bad value 0 for 'shard_rows'"),
        (lambda c: c.update(tables=["cbwa"]), "Did you mean 'cwba'"),
        (lambda c: c.update(only=["nothing"]), "No row of any table"),
    ],
)
def test_mistakes_in_the_default_config_are_named(change, message):
    config = values()
    change(config)
    with pytest.raises(InputError, match=message):
        WorkflowConfig.parse(config)
