import os
import sys
from functools import cache

import pytest
import tiny
import torch
from hypothesis import settings

from subvert.cli import main
from subvert.data.examples import Corpus, targets_of
from subvert.models.classifier import Classifier
from subvert.models.runtime import Runtime
from subvert.records import Task
from subvert.runner.campaign import Campaign, Plan
from subvert.settings.catalogue import resolve_attack
from subvert.settings.run import Budget, Hardware, TrainingSettings
from subvert.training.finetune import fine_tune

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # tiny models lose more to thread hand-over than they gain


class Zoo:
    """Builds each tiny model the first time that a test asks for it."""

    def __init__(self, folder):
        self.folder = folder
        for name in (
            "base",
            "_trained",
            "resnet",
            "language_model",
            "entailment_model",
            "saved_model",
        ):
            setattr(self, name, cache(getattr(self, name)))

    def base(self, family):
        tiny.save_base(family, self.folder / family)
        return str(self.folder / family)

    def trained(self, family, task, seed=0):
        return self._trained(family, task, seed)

    def _trained(self, family, task, seed):
        out = self.folder / f"{family}-{task}-{seed}"
        corpus = Corpus("toy", Task(task), tiny.examples(task, 160, seed))
        epochs, rate = (12, 2e-3) if family == "albert" else (6, 6e-3)  # it stalls at that rate
        training = TrainingSettings(epochs=epochs, learning_rate=rate)
        fine_tune(self.base(family), corpus, out, training, seed, Runtime.choose())
        return str(out)

    def resnet(self):
        tiny.save_resnet(self.folder / "resnet")
        return str(self.folder / "resnet")

    def language_model(self):
        tiny.save_language_model(self.folder / "gpt2")
        return str(self.folder / "gpt2")

    def entailment_model(self, window=tiny.WINDOW):
        tiny.save_entailment_model(self.folder / f"nli-{window}", window)
        return str(self.folder / f"nli-{window}")

    def saved_model(self):
        tiny.save_vowel_counter(self.folder / "vowels")
        return str(self.folder / "vowels")

    def load(self, family, task, seed=0, **hardware):
        runtime = Runtime.choose(Hardware(**{"precision": "float32", **hardware}))
        return Classifier.load(self.trained(family, task, seed), runtime)

    def quick_settings(self, attack):
        """Small searches, with tiny stand-ins for the models that an attack brings along."""
        glyphs = {"weights": self.resnet(), "width": 32, "height": 32}
        return {
            "scalpel": {"first_tries": 8, "tries": 6, "rounds": 6, "alphabet": "aeiost -"},
            **{name: {} for name in ("deepwordbug", "pwws")},
            "zeroe": {"tries": 20},
            "textfooler": {"encoder": self.base("bert")},
            "bert-attack": {"masked_lm": self.base("bert")},
            "bae": {"masked_lm": self.base("bert"), "encoder": self.base("bert")},
            "pso": {"particles": 4, "iterations": 2, "max_words_changed": 1},
            "gbda": {
                **{"language_model": self.language_model(), "steps": 8, "start_logit": 7},
                **{"draws": 20, "transfer_draws": 20, "idf_data": "sample:snips/test"},
            },
            "charmer": {"positions": 3, "rounds": 5, "alphabet": "aeo ", "max_characters": 60},
            "cwba": {"steps": 10, "word_counts": [1, 3], "learning_rate": 1.0, "glyphs": glyphs},
            "tpgd": {
                **{"encoder": self.base("bert"), "restarts": 4, "steps": 6, "pilot_rows": 2},
                **{"min_similarity": 0.0, "stop_similarity": 0.0, "restart_similarity": -1.0},
                "antonym_filter": False,
            },
        }[attack]

    def campaign(
        self, attack, victim, task, proxy=None, budget=None, seed=0, meaning=None, **overrides
    ):
        values = self.quick_settings(attack) | overrides
        resolved = resolve_attack(attack, values, Task(task), proxy is not None)
        return Campaign(Plan(attack, resolved, budget or Budget(), seed, meaning), victim, proxy)

    @staticmethod
    def targets(task, rows, seed=99):
        return targets_of(Corpus("toy", Task(task), tiny.examples(task, rows, seed)))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SUBVERT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    return Zoo(tmp_path_factory.mktemp("zoo"))


@pytest.fixture
def subvert(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["subvert", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run
