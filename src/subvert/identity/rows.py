"""A digest of some rows and the targets in them."""

import hashlib
from collections.abc import Iterable
from dataclasses import fields
from itertools import chain
from operator import attrgetter

from subvert.records import Example, Target

_IN_ITS_ROW = ("text", "context", "tokens")


def rows_identity(examples: Iterable[Example], targets: Iterable[Target] = ()) -> str:
    """Hash every field of the rows and targets. A row's text is read once for all its targets."""
    target_fields = attrgetter(*(f.name for f in fields(Target) if f.name not in _IN_ITS_ROW))
    hasher = hashlib.sha256()
    for part in chain(examples, map(target_fields, targets)):
        hasher.update(ascii(part).encode())
    return hasher.hexdigest()[:16]
