"""A resource is a model, data or a file that a setting names. The setting's type says so."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel


@dataclass(frozen=True)
class Resource:
    kind: Literal["model", "data", "file", "result"]  # a result is the file of a workflow's rule
    check: str = ""  # the module:function that checks it before a workflow's first job
    fixed: str = ""  # a name that is neither a path nor on the hub
    of_proxy: bool = False  # whether None means the model that the proxy was fine-tuned from


Rename = Callable[[Resource | None, Any], Any]
ModelName = Annotated[str, Resource("model")]  # a hub id or a folder
DataName = Annotated[str, Resource("data")]
FileName = Annotated[str, Resource("file")]
ResultFile = Annotated[str, Resource("result")]

# A plug-in may leave these types out. Its resources are then recognised by the settings' names.
_BY_NAME = {
    r"(.*_)?model|encoder|masked_lm|weights": Resource("model"),
    r".*_(file|folder)|vectors|font": Resource("file"),
}


def renamed(value: Any, rename: Rename, resource: Resource | None = None, owner: Any = None) -> Any:
    """Copy settings, and replace each string or None in them with `rename(resource, it)`."""
    if isinstance(value, BaseModel):
        owner = type(value)
        parts = {key: renamed(v, rename, _resource(owner, key), owner) for key, v in value}
        return value.model_copy(update=parts)
    if isinstance(value, Mapping):
        return {
            k: renamed(v, rename, resource or _by_name(owner, k), owner) for k, v in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(renamed(each, rename, resource, owner) for each in value)
    return rename(resource, value) if value is None or type(value) is str else value


def resources_in(settings: Any) -> list[tuple[Resource, str]]:
    """List each resource with its name, which is empty if the proxy's base model is meant."""
    named: list[tuple[Resource | None, str | None]] = []
    renamed(settings, lambda *pair: named.append(pair))
    return [(kind, name or "") for kind, name in named if kind and (name or kind.of_proxy)]


def _resource(owner: type[BaseModel], name: str) -> Resource | None:
    field = owner.model_fields.get(name)
    parts = [*field.metadata, field.annotation] if field else []
    for part in parts:
        parts += get_args(part)
    return next((part for part in parts if isinstance(part, Resource)), _by_name(owner, name))


def _by_name(owner: type, name: object) -> Resource | None:
    matching = (kind for pattern, kind in _BY_NAME.items() if re.fullmatch(pattern, str(name)))
    return None if owner.__module__.startswith("subvert.") else next(matching, None)
