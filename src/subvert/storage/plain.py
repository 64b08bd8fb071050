"""Turn typed records into the built-in values that JSON stores."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any


def plain(value: Any) -> Any:
    """Convert records to dicts and lists. A record with a `plain` method chooses its own keys."""
    if hasattr(value, "plain"):
        value = value.plain()
    elif is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value
