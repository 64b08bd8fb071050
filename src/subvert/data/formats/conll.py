"""CoNLL files: a token on each line with its tags, and an empty line after each sentence."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import regex

from subvert.data.data_file import DataFile
from subvert.data.formats.conll_lines import TAG, Line, blocks_of, tag_columns
from subvert.data.formats.header import left_out_above
from subvert.data.layout import Layout
from subvert.data.names import key, place_of
from subvert.data.table import Table, numbered_names
from subvert.errors import InputError, listing

_CONLL_U = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_DECLARED = regex.compile(r"#\s*global\.columns\s*=(.*)")
_HEADER = regex.compile(r"(?i)(?:\S+\s)?(?:token|word|form)s?\s.*\b(?:tag|label|ner|ner_tag|pos)s?")
_NO_WORD = regex.compile(r"\d+[-.]\d+")  # in CoNLL-U, a range of words or an empty node
_LINES_LOOKED_AT = 5000


def looks_like_conll(file: DataFile, layout: Layout) -> bool:
    """Tell whether the lines hold single words, with a column of tags or of CoNLL-U's numbers."""
    blocks = [[x.fields for x in block if not x.text.startswith("#")] for block in _sample(file)]
    lines = [fields for block in blocks for fields in block]
    plain = [fields for fields in lines if len(fields) > 1 and " " not in "".join(fields)]
    if 2 * len(plain) <= len(lines):
        return False
    tags = {f[column] for column in tag_columns(lines) for f in plain if column < len(f)}
    if any(len(tag) > 1 and TAG.fullmatch(tag) for tag in tags):
        return True
    widths = set(map(len, lines))
    if len(widths) == 1 and layout.columns.keys() & {"tokens", "tags"}:
        return True
    # A table of one-word texts may have labels such as B or O, but it has no sentences.
    if file.suffix == ".tsv" and len(blocks) == 1 and not tags >= {"B", "I"}:
        return False
    is_conll_u = widths == {len(_CONLL_U)} and all(f[0][0].isdecimal() for f in lines)
    has_bare_types = len(widths) == 1 and any(fields[-1] == "O" for fields in lines)
    return bool(tags) or is_conll_u or has_bare_types


def read_conll(file: DataFile, layout: Layout) -> Table:
    return _Conll(file, layout).table()


def _sample(file: DataFile) -> list[list[Line]]:
    return list(blocks_of(islice(file.lines(), _LINES_LOOKED_AT)))


class _Conll:
    def __init__(self, file: DataFile, layout: Layout) -> None:
        self._file, self._chosen = file, layout.columns
        blocks = _sample(file)
        uncommented = [[x for x in block if not x.text.startswith("#")] for block in blocks]
        above, header = _above_the_tokens([block for block in uncommented if block])
        self._left_out = {line.number for line in (*above, *header)}
        self._caveats = left_out_above([line.text for line in above], file)
        sentences = [[x.fields for x in b if x.number not in self._left_out] for b in uncommented]
        self._lines = [fields for sentence in sentences for fields in sentence]
        self._width = next(iter(Counter(map(len, self._lines)).most_common(1)), (1, 0))[0]
        self._tag_columns = tag_columns(self._lines)
        self._is_numbered = self._has_numbers(sentences)
        declared = [m[1].split() for b in blocks[:1] for x in b if (m := _DECLARED.match(x.text))]
        usual = [list(_CONLL_U)] if self._is_numbered else []
        names = [*declared, *(line.fields for line in header), *usual, numbered_names(self._width)]
        self._names = next(option for option in names if len(option) == self._width)
        self._attributes = self._tags_in_misc()

    def table(self) -> Table:
        header = [*self._names, *self._attributes]
        tokens = self._chosen_column(header, "tokens", "text")
        tags = self._chosen_column(header, "tags", "label")
        guessed = {}
        if tokens is None:
            named = [i for i, name in enumerate(header) if key(name) in ("form", "token", "word")]
            tokens = guessed["tokens"] = next(iter(named), int(self._is_numbered))
        if tags is None and (tags := self._likely_tags(header, tokens)) is not None:
            guessed["tags"] = tags
        if tokens == 0 and self._starts_with_tags():
            raise InputError(
                f"Column 1 of {self._file} holds tags, where the tokens usually stand. "
                "Add --tags-column 1 --tokens-column 2."
            )
        if tokens in self._tag_columns or (self._is_numbered and tokens == 0):
            raise InputError(
                f"Column {tokens + 1} of {self._file} holds {'tags' if tokens else 'numbers'}, and "
                f"no tokens. Columns count from 1, so try --tokens-column {1 + self._is_numbered}."
            )
        if guessed and len(header) > 2:
            taken = " and ".join(f"the {role} from {header[i]}" for role, i in guessed.items())
            self._caveats.append(
                f"{self._file} has {len(header)} columns, as in {' '.join(self._lines[0])[:80]!r}. "
                f"subvert took {taken}. To choose, give "
                f"{' and '.join(f'--{role}-column' for role in guessed)} a number from 1."
            )
        roles = {"tokens": tokens} if tags is None else {"tokens": tokens, "tags": tags}
        return Table(header, self._rows, roles=roles, caveats=self._caveats)

    def _chosen_column(self, header: Sequence[str], *roles: str) -> int | None:
        name = next((self._chosen[role] for role in roles if role in self._chosen), None)
        if name is None or (key(name) == roles[0] and roles[0] not in map(key, header)):
            return None
        return place_of(name, header, self._file)

    def _starts_with_tags(self) -> bool:
        firsts = {fields[0] for fields in self._lines}
        return self._width > 1 and all(map(TAG.fullmatch, firsts)) and max(map(len, firsts)) > 2

    def _has_numbers(self, sentences: Sequence[Sequence[Sequence[str]]]) -> bool:
        """Tell whether the first column numbers the tokens. A token may be `1` too."""
        firsts = {fields[0] for fields in self._lines if not _NO_WORD.fullmatch(fields[0])}
        if self._width < 2 or 1 in self._tag_columns or not all(map(str.isdecimal, firsts)):
            return False
        places = [[int(f[0][:9]) for f in each if f[0] in firsts] for each in sentences]
        counts = [each == sorted(set(each)) for each in places if len(each) > 1]
        if counts or self._width >= len(_CONLL_U) or not firsts <= {"0", "1"}:
            return 2 * sum(counts) > len(counts) or self._width >= len(_CONLL_U)
        if not self._chosen.keys() & {"tokens", "text"}:
            raise InputError(
                f"Column 1 of {self._file} could be the tokens, or their numbers. Add "
                "--tokens-column 1 or --tokens-column 2."
            )
        return False

    def _tags_in_misc(self) -> list[str]:
        """Find attributes that hold tags, such as `NER` in `SpaceAfter=No|NER=B-PER`."""
        if "MISC" not in self._names:
            return []
        misc = self._names.index("MISC")
        parsed = (_attributes(fields[misc]) for fields in self._lines if misc < len(fields))
        pairs = {pair for attributes in parsed for pair in attributes.items()}
        return sorted({name for name, value in pairs if regex.match(r"[BSU]-\w|O$", value)})

    def _likely_tags(self, header: Sequence[str], tokens: int) -> int | None:
        candidates = [i for i in self._tag_columns if tokens < i < self._width]
        candidates += range(self._width, len(header))
        if not candidates:
            last = self._width - 1
            return header.index("UPOS") if "UPOS" in header else last if last > tokens else None
        # Two columns with the same types are nested entities or a model's answers, so we must ask.
        whole = [fields for fields in self._lines if len(fields) == self._width]
        tags = {column: [self._cell(fields, column) for fields in whole] for column in candidates}
        types = {column: {tag[2:] or tag for tag in tags[column]} - {"O"} for column in candidates}
        last = candidates[-1]
        rivals = [
            i for i in candidates if tags[i] != tags[last] and types[i] & (types[last] or types[i])
        ]
        if rivals:
            flags = " or ".join(f"--tags-column {column + 1}" for column in (*rivals, last))
            raise InputError(
                f"Any of {listing(header[i] for i in (*rivals, last))} in {self._file} could be "
                f"the tags. Choose with {flags}."
            )
        return last

    def _rows(self, columns: Sequence[int]) -> Iterator[list[list[str]]]:
        for block in blocks_of(self._file.lines()):
            sentence: list[list[str]] = []
            for line in block:
                if self._is_token(line, bool(sentence)):
                    self._check(line, max(columns))
                    sentence.append(line.fields)
            if sentence:
                yield [[self._cell(fields, column) for fields in sentence] for column in columns]

    def _is_token(self, line: Line, inside_sentence: bool) -> bool:
        fields = line.fields
        if line.number in self._left_out:
            return False
        if self._is_numbered:
            return not (line.text.startswith("#") or _NO_WORD.fullmatch(fields[0]))
        if not line.text.startswith("# "):
            return True
        fits = len(fields) == self._width and " = " not in line.text
        return fits and (inside_sentence or TAG.fullmatch(fields[-1]) is not None)

    def _check(self, line: Line, last: int) -> None:
        fields = line.fields
        # Universal NER has notes after some of its tags.
        noted = self._is_numbered and last < len(fields) and TAG.fullmatch(fields[last])
        if len(fields) != self._width and not noted:
            raise InputError(
                f"Line {line.number} of {self._file} has {len(fields)} fields, where "
                f"{self._width} are usual. Give every token the same fields, with tabs between "
                "them if it holds a space."
            )

    def _cell(self, fields: Sequence[str], column: int) -> str:
        if column < self._width:
            return fields[column]
        misc = _attributes(fields[self._names.index("MISC")])
        return misc.get(self._attributes[column - self._width], "O")


def _above_the_tokens(blocks: Sequence[Sequence[Line]]) -> tuple[list[Line], list[Line]]:
    """Find the lines of any title, and the header line if there is one."""
    later = [line.fields for block in blocks[1:] for line in block]
    columns = tag_columns([line.fields for block in blocks for line in block][1:])
    title: list[Line] = []
    for block in blocks:
        first = block[0]
        if _HEADER.fullmatch(" ".join(first.fields)) and not TAG.fullmatch(first.fields[-1]):
            return title, [first]
        has_tag = any(TAG.fullmatch(field) for line in block for field in line.fields[1:])
        # Where bare types such as PER occur, a sentence need not have anything like a tag.
        bare = any(len(f) == len(first.fields) and not TAG.fullmatch(f[-1]) for f in later)
        if has_tag or not columns or (bare and first.fields[-1].isupper()):
            break
        title += block
    return title, []


def _attributes(misc: str) -> dict[str, str]:
    return dict(item.split("=", 1) for item in misc.split("|") if "=" in item)
