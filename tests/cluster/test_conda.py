"""`--sdm conda` builds the environments of envs/, and the jobs run in them."""

import shutil

import pandas as pd
import pytest
from commands import snakemake
from toy_files import write_rows

pytestmark = pytest.mark.cluster


def test_jobs_in_conda_environments_give_the_local_table(zoo, tmp_path):
    assert shutil.which("conda")
    data = {name: write_rows(tmp_path / f"{name}.csv", "text", 160) for name in ("train", "test")}
    runs = [{"data": "toy", "victim": "given", "attack": name} for name in ("scalpel", "cwba")]
    runs += [runs[0] | {"attack": "pwws"}, runs[0] | {"victim": "trained"}]
    columns = ["success", "similarity", "use_similarity"]
    config = {
        "threads": 1,
        "hardware": {"precision": "float64"},
        "metrics": {"similarity": zoo.base("bert"), "use": zoo.saved_model()},
        "datasets": {"toy": {"task": "text", **data, "rows": 6}},
        "models": {
            "given": {"checkpoint": zoo.trained("bert", "text")},
            "trained": {
                **{"base": zoo.base("bert"), "data": "toy"},
                "training": {"epochs": 6, "learning_rate": 6e-3},
            },
        },
        "attacks": {
            name: {"method": name, "settings": zoo.quick_settings(name)}
            for name in ("scalpel", "cwba", "pwws")
        },
        "tables": [
            {"name": "given", "title": "A", "columns": columns, "runs": runs[:3]},
            {"name": "trained", "title": "B", "columns": ["success"], "runs": runs[3:]},
        ],
    }
    tables = []
    for name, arguments in {"local": [], "conda": ["--sdm", "conda"]}.items():
        (folder := tmp_path / name).mkdir()
        code, log = snakemake(folder, config, *arguments)
        assert code == 0, log
        tables.append(pd.read_parquet(folder / "results/tables/given.parquet"))
    pd.testing.assert_frame_equal(*tables, rtol=1e-4)
    built = folder / ".snakemake/conda"
    assert len(list(built.glob("*.yaml"))) == 2 and "Activating conda environment" in log
