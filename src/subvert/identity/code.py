"""A digest of code: whole modules, along their imports, with the data files beside them.

Comments, docstrings, layout and the annotations of functions do not count, since they do not run.

The imports come from the syntax tree that is hashed anyway. grimp would not replace that:
it leaves out a module's parent packages, and must be told in advance which packages to read.
"""

import ast
import json
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from subvert.identity.files import file_digest
from subvert.storage.cache import cache_path, digest

PACKAGE = Path(__file__).parents[1]
_OWN_DIGEST = file_digest(Path(__file__))
# Workflow files and the declarations of tables, which reach a job through its parameters.
_CONFIG_FOLDERS = ("bundled/project", "bundled/tables")
# The libraries that compute a model's answers, or bring word lists and fonts.
_LIBRARIES = (
    *("torch", "torchvision", "transformers", "tokenizers", "numpy", "pillow", "regex"),
    *("confusable-homoglyphs", "fontpkg-arimo", "lemminflect", "symspellpy", "textblob"),
)


class _Module(NamedTuple):
    digest: str
    imports: frozenset[Path]


def code_digest(*modules: str, script: Path | None = None) -> str:
    """Hash the modules, the script, and all that they import except installed libraries."""
    waiting = [*filter(None, [script]), *(path for name in modules for path in _module_files(name))]
    digests: dict[Path, str] = {}
    while waiting:
        if (path := waiting.pop()) not in digests:
            first = _first_read(path)
            # A session may or may not have reloaded a plug-in that was edited, so both count.
            now = first if path.is_relative_to(PACKAGE) else _read(path)
            digests[path] = first.digest + now.digest
            waiting += now.imports
    return digest(sorted(digests.values()))


def package_digest() -> str:
    """Hash every source file, to tell whether two machines hold the same subvert."""
    sources = (path for path in PACKAGE.rglob("*.py") if not _is_config(path))
    return digest(sorted(map(file_digest, sources)))


@cache
def libraries_digest() -> str:
    return digest([[d.version for d in metadata.distributions(name=name)] for name in _LIBRARIES])


def _module_files(name: str) -> list[Path]:
    """List the files that importing a module runs, wherever its package is installed."""
    package, *inner = name.split(".")
    if package == PACKAGE.name:
        return _our_files(name)
    spec = find_spec(package)
    if spec is not None and spec.submodule_search_locations:
        folders = map(Path, spec.submodule_search_locations)
        return [path for top in folders for path in _files_along(top.parent, [top.name, *inner])]
    return [Path(spec.origin)] if spec is not None and spec.has_location and spec.origin else []


@cache
def _our_files(name: str) -> list[Path]:
    return list(_files_along(PACKAGE.parent, name.split(".")))


def _files_along(folder: Path, parts: Iterable[str]) -> Iterator[Path]:
    """Yield the files that importing a dotted name runs: each package's, and then the module's."""
    for part in parts:
        yield from filter(Path.is_file, (folder / part / "__init__.py", folder / f"{part}.py"))
        folder /= part


@cache
def _first_read(path: Path) -> _Module:
    return _read(path)


def _read(path: Path) -> _Module:
    if path.suffix != ".py":  # compiled
        return _Module(file_digest(path), frozenset())
    source, names = _parsed(path)
    imports = frozenset(file for name in names for file in _imported_files(path, *name))
    data = _data_in(path.parent) if path.name == "__init__.py" else []
    return _Module(digest(path.name, source, data), imports)


def _parsed(path: Path) -> tuple[str, list[tuple[int, str]]]:
    """Hash the code that runs, and list its imports. It is cached, since parsing takes a second."""
    text = path.read_bytes()
    cache_file = cache_path("modules", text.hex(), _OWN_DIGEST, sys.version)
    with suppress(OSError, ValueError):  # a cache file that was cut short is not valid JSON
        return json.loads(cache_file.read_bytes())
    running = _WhatRuns()
    parsed = digest(ast.unparse(running.visit(ast.parse(text)))), running.imports
    with suppress(OSError):
        cache_file.write_text(json.dumps(parsed), encoding="utf-8")
    return parsed


def _imported_files(importer: Path, level: int, name: str) -> Iterable[Path]:
    """List the files that one import statement runs, without those of installed libraries."""
    parts = [part for part in name.split(".") if part]
    if level:
        return _files_along(importer.parents[level - 1], parts)
    if parts[0] == PACKAGE.name:
        return _our_files(name)
    if parts[0] in sys.stdlib_module_names or importer.is_relative_to(PACKAGE):
        return ()
    # The importer is a script or a plug-in. The modules beside it count as its code, unless it
    # lies in site-packages, where its neighbours are unrelated libraries.
    folders = [folder for folder in importer.parents if folder.name == parts[0]]
    top = next(folder for folder in importer.parents if not (folder / "__init__.py").exists())
    if folders:
        return _files_along(folders[-1].parent, parts)
    return () if str(top) in sysconfig.get_paths().values() else _files_along(top, parts)


def _data_in(package: Path) -> list[tuple[str, str]]:
    """Hash a package's data files, without those of the packages inside it."""
    digests, waiting = [], [package]
    while waiting:
        for path in waiting.pop().glob("[!.]*"):
            if path.name == "__pycache__" or _is_config(path) or (path / "__init__.py").exists():
                continue
            if path.is_dir():
                waiting.append(path)
            elif path.is_file() and path.suffix not in (".py", ".md"):
                digests.append((path.relative_to(package).as_posix(), file_digest(path)))
    return sorted(digests)


def _is_config(path: Path) -> bool:
    return any(path.is_relative_to(PACKAGE / folder) for folder in _CONFIG_FOLDERS)


class _WhatRuns(ast.NodeTransformer):
    """Drops what does not run, and notes the imports of the rest, however deep they stand."""

    def __init__(self) -> None:
        self.imports: list[tuple[int, str]] = []  # the dots before it, and the name

    def visit_Import(self, node: ast.Import) -> ast.AST:
        self.imports += [(0, alias.name) for alias in node.names]
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        self.imports += [(node.level, f"{node.module or ''}.{a.name}") for a in node.names]
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        if isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING":
            node.body = []
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit(self, node: ast.AST) -> ast.AST:
        """Skip expressions, which are most of a tree and hold nothing to drop."""
        return node if isinstance(node, ast.expr) else super().visit(node)


def computed_path(kind: str, module: str, *key: object) -> Path:
    """Name the cache file for what `module` computes from `key`.

    Other code or other versions of the libraries get another path.
    """
    return cache_path(kind, code_digest(module), libraries_digest(), *key)
