"""CoNLL files: a token on each line, its tag last, and an empty line after each sentence."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path

import regex

from subvert.data.table import MAX_TEXT_LENGTH, Table, lines_of
from subvert.errors import InputError

_TAG = regex.compile(r"(?i)O|[BIESLU]-\S+")
_HEADER = regex.compile(r"(?i)(?:\S+\s)?(?:token|word|form)s?\s.*\b(?:tag|label|ner|ner_tag)s?")
_LINES_LOOKED_AT = 200

Line = tuple[int, list[str]]  # its number and its fields


def looks_like_conll(path: Path) -> bool:
    """Most lines end in an IOB tag, and no field is itself a list of words."""
    lines = [fields for _, fields in islice(_lines(path), _LINES_LOOKED_AT) if fields]
    tagged = [f for f in lines if _is_tagged(f) and " " not in "".join(f)]
    return 2 * len(tagged) > len(lines) and (path.suffix.lower() != ".tsv" or _has_prefix(tagged))


def read_conll(path: Path, *_: object) -> Table:
    first = [fields for _, fields in next(_sentences(path), [])]
    places = [fields[0] for fields in first if len(fields) > 2]
    numbered = bool(first) and any(
        places == [str(start + offset) for offset in range(len(first))] for start in (0, 1)
    )
    field_of = (int(numbered), -1)

    def rows(columns: Sequence[int]) -> Iterator[list[list[str]]]:
        for sentence in _sentences(path):
            for number, fields in sentence:
                if len(fields) != len(first[0]):
                    raise InputError(
                        f"Line {number} of {path} has {len(fields)} fields, and the first token's "
                        f"has {len(first[0])}. Give each line a token first and its tag last."
                    )
            yield [[fields[field_of[column]] for _, fields in sentence] for column in columns]

    has_tags = any(len(fields) > 1 for fields in first)
    return Table(["tokens", "tags"][: 1 + has_tags], rows)


def _sentences(path: Path) -> Iterator[list[Line]]:
    in_title = any(_is_tagged(fields) for _, fields in islice(_lines(path), _LINES_LOOKED_AT))
    for has_fields, run in groupby(_lines(path), key=lambda line: bool(line[1])):
        if not has_fields:
            continue
        sentence = list(islice(run, MAX_TEXT_LENGTH + 1))  # a longer one is refused as a text
        if in_title:
            # What stands above the first sentence, and has no tag, is a title or a header.
            if not any(_is_tagged(fields) for _, fields in sentence):
                continue
            first = sentence[0][1]
            if _HEADER.fullmatch(" ".join(first)) and not _is_tagged(first):
                del sentence[0]
            in_title = False
        yield sentence


def _lines(path: Path) -> Iterator[Line]:
    for number, raw in enumerate(lines_of(path), start=1):
        line = raw.strip(" \t\r\n")
        fields = regex.split(r" *\t[ \t]*" if "\t" in line else " +", line) if line else []
        if fields and fields[0].upper() == "-DOCSTART-":
            yield number, []
        elif not line.startswith("# ") or (_is_tagged(fields) and " = " not in line):
            yield number, fields


def _is_tagged(fields: Sequence[str]) -> bool:
    return len(fields) > 1 and _TAG.fullmatch(fields[-1]) is not None


def _has_prefix(tagged: Sequence[Sequence[str]]) -> bool:
    return any(len(fields[-1]) > 1 for fields in tagged)
