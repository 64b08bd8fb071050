"""The `zoo` fixture: tiny models on disk, and attacks with small settings."""

import hashlib
import shutil
from importlib.metadata import version
from pathlib import Path

import tiny
from filelock import FileLock

import subvert
from subvert.data.corpus import Corpus
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.operations.train import train as run_training
from subvert.records import Task
from subvert.runner.plan import AttackPlan
from subvert.runner.prepared_attack import PreparedAttack
from subvert.settings.run import Budget, Hardware
from subvert.tasks.catalogue import targets_of
from subvert.training.settings import TrainingSettings, TrainRequest

_UNUSED_IN_TRAINING = {"attacks", "audit", "cli", "gating", "hardening", "human_eval", "meaning"}
_UNUSED_IN_TRAINING |= {"metrics", "reporting", "runner", "workflow"}


def _digest(files):
    libraries = [version(name) for name in ("torch", "transformers", "tokenizers")]
    parts = [path.read_bytes() for path in files] + [" ".join(libraries).encode()]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


class Zoo:
    """Builds each model the first time that any process asks for it. Never change one: copy it.

    A model lies under a digest of the code that builds it, so the folder can be kept between runs.
    """

    def __init__(self, folder):
        own, package = [Path(__file__), Path(tiny.__file__)], Path(subvert.__file__).parent
        training = [
            path
            for path in sorted(package.rglob("*.py"))
            if path.relative_to(package).parts[0] not in _UNUSED_IN_TRAINING
        ]
        self.folder = folder
        self._untrained, self._trained = folder / _digest(own), folder / _digest(own + training)

    @staticmethod
    def _once(out, build):
        whole = out.with_name(f"{out.name}.whole")
        if not whole.exists():
            out.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{out}.lock"):
                if not whole.exists():
                    shutil.rmtree(out, ignore_errors=True)  # what a stopped run left
                    build(out)
                    whole.touch()
        return str(out)

    def base(self, family):
        return self._once(self._untrained / family, lambda out: tiny.save_base(family, out))

    def trained(self, family, task, seed=0):
        def train(out):
            corpus = Corpus("toy", Task(task), tiny.examples(task, 160, seed))
            epochs, rate = (12, 2e-3) if family == "albert" else (6, 6e-3)  # it stalls at that rate
            training = TrainingSettings(epochs=epochs, learning_rate=rate)
            run_training(
                TrainRequest(base=self.base(family), training=training, seed=seed),
                corpus,
                out,
                Hardware(precision="float32"),
            )

        return self._once(self._trained / f"{family}-{task}-{seed}", train)

    def resnet(self):
        return self._once(self._untrained / "resnet", tiny.save_resnet)

    def language_model(self):
        return self._once(self._untrained / "language-model", tiny.save_language_model)

    def entailment_model(self, window=tiny.WINDOW):
        out = self._untrained / f"nli-{window}"
        return self._once(out, lambda out: tiny.save_entailment_model(out, window))

    def saved_model(self):
        return self._once(self._untrained / "vowels", tiny.save_vowel_counter)

    def load(self, family, task, seed=0, **hardware):
        runtime = Runtime.choose(Hardware(**{"precision": "float32", **hardware}))
        return Classifier.load(self.trained(family, task, seed), runtime)

    def quick_settings(self, attack):
        """Small searches, with tiny stand-ins for the models that an attack brings along."""
        glyphs = {"weights": self.resnet(), "width": 32, "height": 32}
        return {
            "scalpel": {"first_tries": 8, "tries": 6, "rounds": 6, "alphabet": "aeiost -"},
            "zeroe": {"tries": 20},
            "exhaustive": {"alphabet": "aeo ", "max_characters": 60},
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
        }.get(attack, {})

    def prepared_attack(
        self, attack, victim, task, proxy=None, budget=None, seed=0, meaning=None, **overrides
    ):
        values = self.quick_settings(attack) | overrides
        rest = {"budget": budget or Budget(), "seed": seed, "meaning": meaning}
        plan = AttackPlan.resolve(attack, values, Task(task), proxy is not None, **rest)
        return PreparedAttack(plan, victim, proxy)

    @staticmethod
    def targets(task, rows, seed=99):
        return targets_of(Corpus("toy", Task(task), tiny.examples(task, rows, seed)))
