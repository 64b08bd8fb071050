"""Folders with a file for each row, in a sub-folder named after its label."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from subvert.data.data_file import DataFile
from subvert.data.formats.brat import read_brat
from subvert.data.layout import Layout
from subvert.data.table import MAX_FILE_BYTES, MAX_TEXT_LENGTH, Table, too_large
from subvert.errors import InputError, listing, unknown_name

# Such names lay out a data set for the `datasets` library, and are not labels.
_SPLITS = {"train", "training", "test", "testing", "validation", "valid", "val", "dev", "eval"}
_TEXT_SUFFIXES = {"", ".txt", ".text", ".eml", ".md"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".parquet", ".arrow", ".gz"}
_UNLABELLED = "unsup"  # in the IMDb reviews


def read_folder(root: Path, split: str, layout: Layout) -> Table | None:
    """Read labelled text files or brat's documents. Returns None for any other folder."""
    if brat := _read_brat_folder(root, split, layout):
        return brat
    if by_label := _files_by_label(root / split):
        return _table(root / split, by_label, layout)
    splits = [path.name for path in _visible(root) if path.name.lower() in _SPLITS]
    if filled := [name for name in splits if _files_by_label(root / name)]:
        raise unknown_name("--split", split, filled)
    by_label = _files_by_label(root)
    return _table(root, by_label, layout) if by_label else None


def _read_brat_folder(root: Path, split: str, layout: Layout) -> Table | None:
    annotated = {path.relative_to(root).parts[0] for path in _files_in(root, "*.ann")}
    splits = sorted(name for name in annotated if name.lower() in _SPLITS)
    if splits and split not in annotated:
        raise unknown_name("--split", split, splits)
    if not annotated:
        return None
    folder = root / split if split in annotated else root
    return read_brat([*_files_in(folder, "*.ann"), *_files_in(folder, "*.txt")], folder, layout)


def _table(folder: Path, by_label: dict[str, list[Path]], layout: Layout) -> Table:
    texts = [(path, name) for name, paths in by_label.items() for path in paths if _is_text(path)]
    if sum(path.stat().st_size for path, _ in texts) > MAX_FILE_BYTES:
        raise too_large(folder, "is larger than 1 GiB")

    def rows(columns: Sequence[int]) -> Iterator[list[str | None]]:
        for path, label in texts:
            # Room for a byte-order mark and a line end, and one more to show a longer text.
            text = DataFile(path, layout.encoding).start(MAX_TEXT_LENGTH + 4)
            text = text.removesuffix("\n").removesuffix("\r")
            if len(text) > MAX_TEXT_LENGTH:
                raise InputError(
                    f"{path} has over {MAX_TEXT_LENGTH:,} characters, which is the limit for a "
                    "text. Shorten or remove it."
                )
            cells = text, None if label == _UNLABELLED else label
            yield [cells[column] for column in columns]

    others = [path for paths in by_label.values() for path in paths if not _is_text(path)]
    others += filter(Path.is_file, _visible(folder))
    caveats = []
    if others:
        names = listing((path.relative_to(folder) for path in others), 3)
        caveats.append(f"Only text files in the sub-folders of {folder} are rows, and not {names}.")
    if _UNLABELLED in by_label:
        caveats.append(f"The files in {folder / _UNLABELLED} were taken to have no label.")
    return Table(["file", "folder"], rows, roles={"text": 0, "label": 1}, caveats=caveats)


def _files_by_label(folder: Path) -> dict[str, list[Path]]:
    """List each sub-folder's files, unless they are a data set's splits or are mostly no texts."""
    by_label = {path.name: _files_in(path) for path in _visible(folder) if path.is_dir()}
    files = [path for paths in by_label.values() for path in paths]
    if any(_is_a_split(path.relative_to(folder)) for path in (*files, *_visible(folder))):
        return {}
    has_labels = {name.lower() for name in by_label} - _SPLITS - {"data"}
    return by_label if has_labels and 2 * sum(map(_is_text, files)) > len(files) else {}


def _is_a_split(path: Path) -> bool:
    if path.suffix.lower() == ".txt":
        return path.stem.lower() in _SPLITS
    words = set(regex.findall("[a-z]+", path.as_posix().lower()))
    return path.suffix.lower() in _TABLE_SUFFIXES and not words.isdisjoint(_SPLITS)


def _files_in(folder: Path, pattern: str = "*") -> list[Path]:
    """List the files at any depth, without hidden ones."""
    inside = (path.relative_to(folder) for path in folder.rglob(pattern) if path.is_file())
    return sorted(folder / path for path in inside if "/." not in f"/{path.as_posix()}")


def _visible(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*")) if folder.is_dir() else []


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXT_SUFFIXES or path.suffix[1:].isdecimal()
