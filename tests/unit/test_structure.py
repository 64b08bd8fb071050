"""Each kind of knowledge has one home, so that adding to it touches one place."""

import ast
import re
from collections import Counter
from functools import cache

import pytest
from commands import ROOT

from subvert.attacks.catalogue import ATTACKS
from subvert.models.families import FAMILIES

PACKAGE = ROOT / "src/subvert"
TREES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
}


@cache
def nodes_of(kinds):
    return [
        (name, n) for name, tree in TREES.items() for n in ast.walk(tree) if isinstance(n, kinds)
    ]


def files_with(kinds, test):
    return {name for name, node in nodes_of(kinds) if test(node)}


def test_no_two_classes_have_one_name():
    classes = (n.name for tree in TREES.values() for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, count in Counter(classes).items() if count > 1] == []


@pytest.mark.parametrize(
    ("names", "home"), [(ATTACKS.ours, "attacks/catalogue.py"), (FAMILIES, "models/families.py")]
)
def test_one_file_names_the_attacks_and_one_the_families(names, home):
    found = files_with(ast.Constant, lambda n: n.value in tuple(names))
    assert found - {"reporting/measured.py"} == {home}  # there, gpt2 is a repository's name


def test_only_an_attacks_own_folder_imports_from_it():
    for name in ATTACKS.ours:
        folder = f"attacks/{name.replace('-', '_')}/"
        own = re.compile(rf"subvert\.{folder[:-1].replace('/', '.')}\b")
        found = files_with(ast.ImportFrom, lambda n, own=own: own.match(n.module))
        assert found and all(file.startswith(folder) for file in found), found


def test_the_tasks_import_no_model_even_for_its_type():
    found = files_with(ast.ImportFrom, lambda n: "subvert.models" in n.module)
    assert found and not [file for file in found if file.startswith("tasks/")]


def test_only_the_tasks_ask_which_task_it_is():
    def asks(node):
        words = ast.unparse(node) if isinstance(node, ast.Compare | ast.Call) else ""
        by_name = r"(is|is not|==|!=) (Task\.|TAGS|LABEL_SET|'tagging')|is_multi_label"
        by_inference = r"token_start\W* is (not )?None|token_start\W*(isna|notna)\(\)\.(any|all)"
        return re.search(f"{by_name}|{by_inference}", words) or has_tokens(node)

    def has_tokens(node):
        tested = ast.unparse(node.test) if isinstance(node, ast.If | ast.IfExp) else ""
        return re.search(r"(^|not |and |or )\w+\.tokens($| and| or)", tested)

    found = files_with((ast.Compare, ast.Call, ast.If, ast.IfExp), asks)
    assert found and all(file.startswith("tasks/") for file in found), found
