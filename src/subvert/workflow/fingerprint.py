"""A digest of the code that a job can reach: Snakemake does not notice edits to imported modules.

From the job's script, names are followed to the functions, classes and constants that define them,
and on from those. Comments, docstrings, layout and the annotations of functions do not count.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from subvert import bundled
from subvert.cache import digest, file_digest
from subvert.settings.catalogue import attack_entry

_PACKAGE = Path(__file__).parents[1]
# They decide how the work is done or told, and not what comes of it. The catalogue names every
# attack's settings, and each attack brings its own.
_NO_EFFECT = (
    *("subvert.errors", "subvert.shortages", "subvert.settings.catalogue", "subvert.__version__"),
    *("subvert.models.runtime", "subvert.settings.run.Hardware", "subvert.batching.BatchLimits"),
    "subvert.training.model_folder.training_into",
    *("subvert.runner.journal", "subvert.training.checkpoints", "subvert.disk"),
)
_MEANING = "subvert.metrics.meaning.MeaningCheck"
# Parts that a job reaches only if it is asked for them.
_OPTIONAL = {
    "meaning": (_MEANING, "subvert.metrics.learned.meaning_verdicts"),
    "similarity": ("subvert.metrics.learned.similarities",),
    "perplexity": ("subvert.metrics.learned.perplexity_changes",),
    "languagetool": ("subvert.metrics.languagetool",),
    "harper": ("subvert.metrics.harper",),
}


@dataclass
class _Module:
    name: str
    definitions: dict[str, list[ast.stmt]] = field(default_factory=lambda: defaultdict(list))
    imports: dict[str, str] = field(default_factory=dict)  # the dotted name behind each local one
    loose: list[ast.stmt] = field(default_factory=list)  # statements that define nothing


@cache
def code_fingerprint(script: Path, attacks: tuple[str, ...] = (), part: str | None = None) -> str:
    """`part` is a metric's name. An attack from another package is followed within that package."""
    entries = [attack_entry(attack) for attack in attacks]
    roots = [entry.implementation.replace(":", ".") for entry in entries]
    packages = {"subvert", *(root.partition(".")[0] for root in roots)}
    roots += [f"{entry.settings.__module__}.{entry.settings.__qualname__}" for entry in entries]
    unasked = [name for key, names in _OPTIONAL.items() if key != part for name in names]
    skipped = tuple(f"{name}." for name in (*_NO_EFFECT, *unasked))

    own = _parsed("", "", script)
    found = {"".join(_source(node) for node in own.loose)}
    wanted = [*roots, *(name for node in own.loose for name in _names_in(node, own))]
    seen: set[str] = set()
    while wanted:
        name = wanted.pop()
        if name in seen or f"{name}.".startswith(skipped):
            continue
        seen.add(name)
        if name.partition(".")[0] not in packages:
            found.add(name)
            continue
        module, local, rest = _place_of(name)
        if local in module.imports:
            wanted.append(module.imports[local] + rest)
        elif local in module.definitions:
            for node in (*module.definitions[local], *module.loose):
                found |= {_source(node), *_data_in(node)}
                wanted += _names_in(node, module)
    return digest(sorted(found))


def package_fingerprint() -> str:
    """Of every source file, to tell whether two machines hold the same subvert."""
    project = _PACKAGE / "bundled/project"  # which only a wheel has
    return digest(
        sorted(file_digest(p) for p in _PACKAGE.rglob("*.py") if project not in p.parents)
    )


@cache
def _place_of(name: str) -> tuple[_Module, str, str]:
    """The module that a dotted name lies in, its name there, and any attributes after that."""
    package, *rest = name.split(".")
    spec = find_spec(package)
    path = Path((spec and (spec.origin or next(iter(spec.submodule_search_locations or ())))) or "")
    path = path.parent if path.name == "__init__.py" else path
    while rest and path.is_dir():
        inner = path / rest[0] if (path / rest[0]).is_dir() else path / f"{rest[0]}.py"
        if not inner.exists():
            break
        path, package = inner, f"{package}.{rest.pop(0)}"
    if path.is_dir():
        module = _parsed(package, package, path / "__init__.py")
    else:
        module = _parsed(package, package.rpartition(".")[0], path)
    return module, "".join(rest[:1]), "".join(f".{part}" for part in rest[1:])


@cache
def _parsed(name: str, package: str, path: Path) -> _Module:
    module = _Module(name)
    tree = ast.parse(path.read_bytes() if path.suffix == ".py" and path.exists() else "")
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                whole = alias.name if alias.asname else alias.name.partition(".")[0]
                module.imports[alias.asname or whole] = whole
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            module.imports |= {a.asname or a.name: f"{origin}.{a.name}" for a in node.names}
    for statement in _Bare().visit(tree).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names = [statement.name]
        else:
            stores = (n for n in ast.walk(statement) if isinstance(n, ast.Name))
            names = [n.id for n in stores if isinstance(n.ctx, ast.Store) and name]
        for local in names:
            module.definitions[local].append(statement)
        if not names and getattr(statement, "body", True):
            module.loose.append(statement)
    return module


class _Bare(ast.NodeTransformer):
    """Drops what does not run, and imports, which count through the names that they bring."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_Import(self, node: ast.AST) -> None:
        return None

    visit_ImportFrom = visit_Import


@cache
def _source(node: ast.stmt) -> str:
    return ast.unparse(node)


def _names_in(node: ast.AST, module: _Module) -> Iterator[str]:
    for chain in _chains(node):
        local, dot, rest = chain.partition(".")
        if local in module.definitions:
            yield f"{module.name}.{local}"
        elif local in module.imports:
            yield module.imports[local] + dot + rest


@cache
def _chains(node: ast.AST) -> frozenset[str]:
    """Each name in it, with the attributes that follow, as in `store.write_table`."""
    chains = {}
    for inner in reversed(list(ast.walk(node))):  # children first
        if isinstance(inner, ast.Name):
            chains[id(inner)] = inner.id
        elif isinstance(inner, ast.Attribute) and id(inner.value) in chains:
            chains[id(inner)] = f"{chains.pop(id(inner.value))}.{inner.attr}"
    return frozenset(chains.values())


@cache
def _data_in(node: ast.stmt) -> list[str]:
    """Digests of the package's data files that it names."""
    texts = {inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant)}
    files = _data_files()
    return [file_digest(path) for name in files.keys() & texts for path in files[str(name)]]


@cache
def _data_files() -> dict[str, list[Path]]:
    """By the string with which the code asks for them."""
    lexicon = bundled.LEXICON_FOLDER.glob("*.parquet")
    samples = bundled.SAMPLE_FOLDER.glob("*/*.parquet")
    return {
        **{name: [path] for path in lexicon for name in (path.stem, path.name)},
        **{f"sample:{path.parent.name}/{path.stem}": [path] for path in samples},
        "report.html": sorted(_PACKAGE.glob("tables/templates/report.*")),
        "harper.mjs": [_PACKAGE / "metrics/harper.mjs"],
    }
