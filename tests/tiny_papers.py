"""A config of the papers' own tables, with tiny models in the papers' places."""

import pandas as pd
from toy_files import write_rows


def papers_config(zoo, folder):
    def data(task, **keys):
        train = write_rows(folder / f"{task}-train.csv", task, 160, seed=0)
        test = write_rows(folder / f"{task}.csv", task, 12)
        return {"task": task, "train": train, "test": test, "rows": 6, **keys}

    toy = data("text")
    rows = pd.read_csv(toy["test"])
    first, second = set(rows["label"])
    rows.loc[::2, "label"] = rows["label"][::2].map({first: second, second: first})
    rows.to_csv(toy["test"], index=False)  # so that the victim gets the even rows wrong
    training = {"epochs": 6, "learning_rate": 6e-3, "limit": 150}
    unmeasured = ["languagetool_errors", "use_similarity", "meaning_kept_success"]
    unmeasured += ["mean_perplexity_change", "median_perplexity_change"]
    return {
        "label": "A tiny run",
        "threads": "half",
        "tables": ["cwba", "tpgd", "ours"],
        "stand_ins": {
            "names": {"ag_news": "toy", "sst2": "toy", "atis": "tags", "conll2003": "tags"}
            | {"bert": "tiny", "roberta": "other"},
            "proxies": {"bert": "other"},
            "by_table": {f"tpgd_{n}": {"xlnet": "tiny"} for n in ("table6", "table11", "figure5")},
            "columns": dict.fromkeys(unmeasured),
        },
        "only": ["*/tiny-*/cwba", "toy/tiny-toy/", "*/tiny-toy/tpgd+*"],
        "datasets": {"toy": toy, "tags": data("tagging", attacked_train_rows=5)},
        "models": {
            "tiny-toy": {"checkpoint": zoo.trained("bert", "text")},
            "other-toy": {"checkpoint": zoo.trained("bert", "text", seed=1)},
            "tiny-tags": {"base": zoo.base("bert"), "data": "tags", "training": training},
            "tiny-tags-adv-cwba": {"retrain": "tiny-tags", "attack": "cwba"},
        },
        "attacks": {
            "cwba": {
                "method": "cwba",
                "settings": zoo.quick_settings("cwba") | {"nearness": 0, "prune": False},
            },
            "tpgd": {
                "method": "tpgd",
                "settings": zoo.quick_settings("tpgd") | {"layer": 1, "steps": 5},
            },
        },
    }
