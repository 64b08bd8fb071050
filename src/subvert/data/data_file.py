"""A file of the user's, perhaps compressed, as bytes or as lines of text."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from subvert.data.table import MAX_FILE_BYTES, MAX_LINE_LENGTH, MAX_TEXT_LENGTH, too_large
from subvert.errors import InputError, first_line, listing

_CHUNK_BYTES = 2**20


class WrongEncoding(InputError):
    """A text file that is not in the encoding that was named."""


@dataclass(frozen=True)
class DataFile:
    path: Path
    encoding: str = "utf-8"

    def __str__(self) -> str:
        return str(self.path)

    @property
    def is_compressed(self) -> bool:
        return self.path.suffix.lower() in UNPACKERS

    @cached_property
    def suffix(self) -> str:
        """The suffix of the file itself or, if it is compressed, of the file inside."""
        name = self.path.stem if self.is_compressed else self.path.name
        if self.path.suffix.lower() == ".zip":
            name = _only_member(self.path)
        return PurePath(name).suffix.lower()

    @cached_property
    def size(self) -> int:
        """The unpacked size. It is counted, up to the limit, since a stated size may be false."""
        size = self.path.stat().st_size
        if not (self.is_compressed and 0 < size <= MAX_FILE_BYTES):
            return size
        size = 0
        try:
            with self._bytes() as file:
                while size <= MAX_FILE_BYTES and (chunk := file.read(_CHUNK_BYTES)):
                    size += len(chunk)
        # zipfile raises RuntimeError for a password, and for a method that it lacks.
        except (OSError, EOFError, zlib.error, lzma.LZMAError, BadZipFile, RuntimeError) as error:
            raise InputError(f"Cannot unpack {self}: {first_line(error)}") from error
        return size

    def check_size(self) -> None:
        if not self.size:
            raise InputError(f"{self} is empty.")
        if self.size > MAX_FILE_BYTES:
            how = "unpacks to more" if self.is_compressed else "is larger"
            raise too_large(self, f"{how} than 1 GiB")

    def start(self, length: int) -> str:
        """Read the first characters."""
        with self._text() as file:
            return self._checked_start(self._decoded(partial(file.read, length)))

    def lines(self) -> Iterator[str]:
        """Yield the lines with their ends. Unlike `splitlines`, this never splits at U+2028."""
        with self._text() as file:
            read = partial(
                self._decoded, partial(file.readline, MAX_LINE_LENGTH + len("\ufeff\r\n"))
            )
            for number, raw in enumerate(iter(read, ""), 1):
                line = self._checked_start(raw) if number == 1 else raw
                if len(line) > MAX_LINE_LENGTH and len(line.rstrip("\r\n")) > MAX_LINE_LENGTH:
                    raise InputError(
                        f"Line {number} of {self} has over {MAX_LINE_LENGTH:,} characters, and the "
                        f"limit for a text is {MAX_TEXT_LENGTH:,}. Shorten or remove it."
                    )
                yield line

    def _bytes(self) -> Any:
        return UNPACKERS.get(self.path.suffix.lower(), partial(open, mode="rb"))(self.path)

    def _text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self._bytes(), encoding=self.encoding, newline="")

    def _decoded(self, read: Callable[[], str]) -> str:
        try:
            return read()
        except UnicodeError:
            raise self._wrong_encoding() from None

    def _checked_start(self, start: str) -> str:
        # UTF-16 decodes as most other encodings, with a NUL beside each letter.
        if start.partition("\n")[0].count("\0") > 1:
            raise self._wrong_encoding()
        return start.removeprefix("\ufeff")

    def _wrong_encoding(self) -> WrongEncoding:
        return WrongEncoding(
            f"{self} is not {self.encoding.upper()} text. Name its encoding with --encoding (in "
            "Python or a config, `encoding`).\nExcel on Western Windows saves CSV as --encoding "
            "windows-1252, and Unicode Text as --encoding utf-16."
        )


def _only_member(path: Path) -> str:
    try:
        with ZipFile(path) as archive:
            names = [m.filename for m in archive.infolist() if not m.is_dir()]
    except BadZipFile as error:
        raise InputError(f"Cannot unpack {path}: {first_line(error)}") from error
    names = [name for name in names if not PurePath(name).name.startswith(".")]  # macOS adds some
    if len(names) != 1:
        raise InputError(f"{path} holds {listing(names)}, and not one file. Unpack it first.")
    return names[0]


def _open_zip(path: Path) -> Any:
    with ZipFile(path) as archive:  # the member keeps the file open
        return archive.open(_only_member(path))


# fsspec would not do: it reads a ZIP's first entry, even if that is a folder, and before
# Python 3.14 it needs another package for .zst.
UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": partial(pa.input_stream, compression="zstd"),
    ".zip": _open_zip,
}
