"""A model that is named by a Python file and a name in it, as in `serve.py:predict@v2`."""

import re
from pathlib import Path
from typing import NamedTuple

_FORM = re.compile(r"(?s)(.+\.py)(?::([^@]*)(?:@(.*))?)?")


class FunctionFile(NamedTuple):
    path: Path
    attribute: str
    version: str  # the user's promise that the same version gives the same answers; may be empty

    @classmethod
    def named(cls, model: object) -> "FunctionFile | None":
        if not (isinstance(model, str) and (match := _FORM.fullmatch(model))):
            return None
        path = Path(match[1]).expanduser()
        if match[2] is None and not path.is_file():  # a folder or a hub id may end so too
            return None
        return cls(path, match[2] or "", match[3] or "")
