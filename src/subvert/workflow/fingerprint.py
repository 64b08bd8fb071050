"""A digest of the code behind each stage: Snakemake does not notice edits to imported modules."""

import ast
import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_READING = ("data/*.py", "tags.py")
_MODELS = ("models/*.py", "goals.py", "text.py")
_ATTACKING = ("attacks/base.py", "attacks/pruning.py", "lexicon/*.py")
_SOURCES = {
    "data": (*_READING, "stages/data.py"),
    "train": (*_READING, "training/*.py", "models/subwords.py", "goals.py"),
    "glyphs": ("lexicon/glyphs.py", "lexicon/drawing.py", "models/subwords.py"),
    "attack": (*_READING, *_MODELS, "runner/*.py", *_ATTACKING),
    "metric": (*_MODELS, "metrics/*.py", "stages/metrics.py"),
    "table": ("tables/*.py",),
}


@cache
def code_fingerprint(stage: str, method: str | None = None) -> str:
    """Comments, docstrings and layout do not count."""
    patterns = [*_SOURCES[stage]]
    if method is not None:
        patterns += [f"attacks/{method}/*.py", f"attacks/{method}.py"]
    fingerprint = hashlib.sha256()
    for path in sorted({path for pattern in patterns for path in _PACKAGE.glob(pattern)}):
        fingerprint.update(_syntax(path).encode())
    return fingerprint.hexdigest()[:16]


@cache
def _syntax(path: Path) -> str:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return ast.unparse(tree)
