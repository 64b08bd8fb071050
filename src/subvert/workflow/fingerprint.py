"""A digest of the code behind each stage: Snakemake does not notice edits to imported modules."""

import ast
import hashlib
import inspect
from functools import cache
from importlib import import_module
from pathlib import Path

from subvert.settings.catalogue import ATTACKS, attack_entry

_PACKAGE = Path(__file__).parents[1]
_READING = ("data/*.py", "tags.py")
_MODELS = ("models/*.py", "goals.py", "text.py")
_ATTACKING = ("attacks/base.py", "attacks/pruning.py", "attacks/relaxation.py", "lexicon/*.py")
_WORDS = tuple(f"lexicon/{name}.py" for name in ("grammar", "stopwords", "tables", "wordnet"))
_SOURCES = {
    "data": (*_READING, "stages/data.py"),
    "train": (*_READING, "training/*.py", "models/subwords.py", "goals.py", "stages/train.py"),
    "glyphs": ("lexicon/glyphs.py", "lexicon/drawing.py", "models/subwords.py"),
    "attack": (*_READING, *_MODELS, "runner/*.py", "stages/attack.py", *_ATTACKING),
    "meaning": ("metrics/meaning.py", "metrics/reading.py", *_WORDS),
    "metric": (*_MODELS, "metrics/*.py", *_WORDS, "stages/metrics.py"),
    "augment": (*_READING, "stages/augment.py", "stages/data.py", "text.py"),
    "predict": (
        *_READING,
        *_MODELS,
        "metrics/entity_f1.py",
        "runner/answers.py",
        "stages/predict.py",
    ),
    "pieces": ("models/subwords.py", "stages/pieces.py"),
    "sheets": ("tables/readers/items.py", "tables/readers/sheets.py"),
    "table": ("tables/**/*.py",),
    "report": ("tables/report.py", "tables/sheet.py", "tables/templates/report.*"),
}


@cache
def code_fingerprint(stage: str, method: str | None = None) -> str:
    """Comments, docstrings and layout do not count."""
    paths = sorted({path for pattern in _SOURCES[stage] for path in _PACKAGE.glob(pattern)})
    fingerprint = hashlib.sha256()
    for path in [*paths, *(_attack_sources(method) if method else [])]:
        fingerprint.update(_syntax(path).encode())
    return fingerprint.hexdigest()[:16]


def _attack_sources(method: str) -> list[Path]:
    """Our attack's module, with its neighbours if it has a folder. Of a user's, its own module."""
    module = attack_entry(method).implementation.partition(":")[0]
    if method not in ATTACKS:
        return [Path(inspect.getfile(import_module(module)))]
    path = _PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
    return [path] if path.parent.name == "attacks" else sorted(path.parent.glob("*.py"))


@cache
def _syntax(path: Path) -> str:
    if path.suffix != ".py":
        return path.read_text(encoding="utf-8")
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return ast.unparse(tree)
