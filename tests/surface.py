"""The names that users' programs depend on. `python tests/surface.py CHECKOUT` prints them."""

import inspect
import re
import sys
from importlib import import_module
from pathlib import Path

import typer
import yaml

import subvert
from subvert.attacks.catalogue import ATTACKS
from subvert.cli import app
from subvert.gating.settings import GateSettings
from subvert.hardening.settings import HardeningSettings
from subvert.metrics.catalogue import METRICS
from subvert.operations.options import AttackOptions
from subvert.storage import store
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.tables.columns import table_columns

# What docs/own-attack.md imports, and what it hands to an attack
PLUG_IN = {
    "subvert.attacks.base": ["Attack", "Case", "Toolbox"],
    "subvert.models.views": ["LabelView", "ScoreView", "GradientView"],
    "subvert.records": ["Access", "Edit", "Task", "Target", "Score", "Span"],
    "subvert.settings.attacks": ["AttackSettings"],
    "subvert.text": ["apply_edits", "word_spans"],
}


def surface(checkout):
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"command {name} {flag}"
    for module, names in {"subvert": subvert.__all__, **PLUG_IN}.items():
        for name in names:
            yield from members(f"python {module}.{name}", getattr(import_module(module), name))
    settings = {"audit": AttackOptions, "gate": GateSettings, "training": HardeningSettings}
    settings |= {"config": WorkflowConfig}
    for name in METRICS:
        for owner in (f"metrics.{name}", f"config.metrics.{name}"):
            yield f"setting {owner}"
            settings[owner] = METRICS[name].Settings
    for owner, model in (settings | {name: ATTACKS[name].Settings for name in ATTACKS}).items():
        schema = model.model_json_schema()
        yield from keys(f"setting {owner}", schema, schema.get("$defs", {}))
    yield from (f"metric {name}" for name in METRICS)
    yield from (f"outcome column {name}" for name in store.OUTCOME_SCHEMA.names)
    yield from (f"table column {name}" for name in table_columns())
    yield from (f"rule {kind.rule}" for name in ATTACKS for kind in ATTACKS[name].prepares)
    for path in (checkout / "src/subvert/bundled/tables").glob("*.yaml"):
        yield from (f"table {table['name']}" for table in yaml.safe_load(path.read_bytes()))
    for path in (checkout / "Snakefile", *checkout.glob("workflow/rules/*.smk")):
        rules = re.findall(r"^\s*rule (\w+):", path.read_text("utf-8"), re.MULTILINE)
        yield from (f"rule {name}" for name in rules)


def members(name, value):
    yield name
    if inspect.isfunction(value):
        parameters = inspect.signature(value).parameters.values()
        for place, p in enumerate(parameters):
            yield f"{name}({'' if p.kind is p.KEYWORD_ONLY else f'{place}: '}{p.name})"
    elif not issubclass(value, Exception):
        own = [kind for kind in value.__mro__ if kind.__module__.startswith("subvert")]
        found = {n for kind in own for n in (*vars(kind), *inspect.get_annotations(kind))}
        yield from (f"{name}.{n}" for n in found if not n.startswith(("_", "model_")))


def keys(prefix, schema, definitions):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for key, inner in schema.get("properties", {}).items():
        yield f"{prefix}.{key}"
        yield from keys(f"{prefix}.{key}", inner, definitions)
    yield from (f"{prefix} = {choice}" for choice in schema.get("enum", ()))
    nested = [schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())]
    for inner in nested:
        if isinstance(inner, dict):
            yield from keys(prefix, inner, definitions)


if __name__ == "__main__":
    print(*sorted(set(surface(Path(sys.argv[1])))), sep="\n")
