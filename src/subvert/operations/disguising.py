"""Open what `--kind` names: a built-in disguise, saved tricks, or the user's own function."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from subvert.errors import InputError, first_line, listing
from subvert.identity.function_file import FunctionFile
from subvert.noisy_text.drawing import KINDS, WHOLE_DISGUISES, disguise
from subvert.noisy_text.tricks import FILE_NAME, Trick, read_tricks
from subvert.operations.importing import among_its_neighbours, imported
from subvert.tasks.labels import find_label

# A name, a tricks.json or its folder, FILE.py:NAME, a trick, or a function from text to text
Kind: TypeAlias = str | os.PathLike[str] | Trick | Callable[[str], str]
Kinds: TypeAlias = Kind | Sequence[Kind]


@dataclass(frozen=True)
class Disguise:
    """A change to a whole text."""

    name: str
    apply: Callable[[str, int], str]  # takes the text and a seed
    trick: Trick | None = None
    label: str | None = None  # of the rows that judge it. None means all rows


def as_list(kinds: Kinds) -> list[Any]:
    return list(kinds) if isinstance(kinds, list | tuple) else [kinds]


def is_users_own(kind: Kind) -> bool:
    """Tell a function or saved tricks from the name of a built-in kind, even a misspelt name."""
    if not isinstance(kind, str):
        return True
    is_saved = kind.endswith(".json") or (Path(kind).expanduser() / FILE_NAME).is_file()
    return kind.lower() not in KINDS and (is_saved or bool(FunctionFile.named(kind)))


def open_disguises(kinds: Kinds) -> list[Disguise]:
    """Open each kind. A file gives all its tricks, and no two disguises get the same name."""
    by_name: dict[str, Disguise] = {}
    for each in (each for kind in as_list(kinds) for each in _opened(kind)):
        name = f"{each.name} ({len(by_name) + 1})" if each.name in by_name else each.name
        by_name[name] = replace(each, name=name)
    return list(by_name.values())


def aimed(
    disguises: Iterable[Disguise], labels: Sequence[str], positive: str | None
) -> list[Disguise]:
    """Give each disguise the label of the rows that judge it: a trick's own, or the flagged one."""
    labelled = []
    for each in disguises:
        label = (each.trick and find_label(each.trick.label, labels)) or positive
        if each.trick and not label:
            raise InputError(
                f"A trick was found for {each.trick.label!r}, and this model's labels are "
                f"{listing(labels)}. Name the label to try it on with --positive."
            )
        labelled.append(replace(each, label=label))
    return labelled


def _opened(kind: Kind) -> list[Disguise]:
    if isinstance(kind, Trick):
        return [Disguise(f"the {kind.kind} trick", lambda text, _: kind.apply(text), kind)]
    if callable(kind):
        return [_checked(getattr(kind, "__name__", type(kind).__name__), kind)]
    if named := FunctionFile.named(kind):
        return [_checked(named.attribute, among_its_neighbours(named, imported(named)))]
    if isinstance(kind, str | os.PathLike) and is_users_own(kind):
        tricks = read_tricks(Path(kind).expanduser())
        opened = [each for trick in tricks for each in _opened(trick)]
        if len({trick.label for trick in tricks}) == 1:
            return opened
        pairs = zip(opened, tricks, strict=True)
        return [replace(each, name=f"{each.name} for {trick.label}") for each, trick in pairs]
    if (name := str(kind).lower()) in WHOLE_DISGUISES:
        return [Disguise(name, lambda text, seed: disguise(text, name, seed))]
    raise InputError(
        f"{listing([kind])} is not a disguise. --kind takes {', '.join(WHOLE_DISGUISES)}, a "
        f"{FILE_NAME}, or a function from text to text as in disguises.py:shout."
    )


def _checked(name: str, function: Callable[[str], str]) -> Disguise:
    def apply(text: str, _: int) -> str:
        try:
            changed = function(text)
        except Exception as error:
            raise InputError(
                f"The disguise {name} failed on {listing([text])}: {first_line(error)}"
            ) from error
        if not isinstance(changed, str):
            raise InputError(
                f"The disguise {name} returned a {type(changed).__name__}. It must take one text "
                "and return one text."
            )
        return changed

    apply("A short text to try, with the number 1.", 0)  # so that it fails before the long work
    return Disguise(name, apply)
