"""Open a file, a folder or a hub data set as a table. Text cells are never parsed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from subvert.bundled import SAMPLE_FOLDER
from subvert.data.data_file import UNPACKERS, DataFile
from subvert.data.formats.arrow import read_hub, read_parquet
from subvert.data.formats.brat import is_brat_document, read_brat
from subvert.data.formats.conll import looks_like_conll, read_conll
from subvert.data.formats.delimited import has_columns, read_delimited
from subvert.data.formats.excel import read_excel
from subvert.data.formats.fasttext import looks_like_fasttext, read_fasttext
from subvert.data.formats.folders import read_folder
from subvert.data.formats.json_files import looks_like_json, read_json
from subvert.data.layout import Layout
from subvert.data.table import Table
from subvert.errors import InputError, first_line, listing, unknown_name

SAMPLE_PREFIX = "sample:"
_ARCHIVES = (".tar", ".tgz", ".7z", ".rar")
_NOT_READ = (
    *(".doc", ".docx", ".pdf", ".rtf", ".html", ".xml", ".yaml", ".yml", ".arff"),
    *(".xls", ".xlsb", ".ods", ".numbers", ".arrow", ".feather", ".npy", ".npz", ".h5"),
    *(".pkl", ".pickle", ".pt", ".spacy", ".db", ".sqlite"),
)


def local_path(source: str) -> Path | None:
    """Find the file that a source names, even if it is missing. Returns None for a hub data set."""
    if source.startswith(SAMPLE_PREFIX):
        name = source.removeprefix(SAMPLE_PREFIX)
        known = sorted(f"{p.parent.name}/{p.stem}" for p in SAMPLE_FOLDER.glob("*/*.parquet"))
        if name not in known:
            raise unknown_name("sample", name, known)
        return SAMPLE_FOLDER / f"{name}.parquet"
    path = Path(source).expanduser()
    return path if path.suffix.lower() in {*_READERS, *UNPACKERS} or path.is_file() else None


@contextmanager
def opened(source: str, split: str, layout: Layout) -> Iterator[Table]:
    """Open a source. Rows are read inside the block, and an I/O error there becomes a message."""
    path, folder = local_path(source), Path(source).expanduser()
    try:
        if path:
            yield _open_file(source, DataFile(path, layout.encoding), layout)
        else:
            table = read_folder(folder, split, layout) if folder.is_dir() else None
            yield table or read_hub(source, split, layout)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {source}: {first_line(error)}") from error


def _open_file(source: str, file: DataFile, layout: Layout) -> Table:
    if not file.path.is_file():
        raise InputError(f"There is no data file {source}.")
    if is_brat_document(file.path):
        return read_brat([file.path], source, layout)
    reader = _READERS.get(file.suffix, _read_plain)
    if file.suffix in _ARCHIVES or (file.is_compressed and reader in (read_parquet, read_excel)):
        raise InputError(f"Unpack {source} first, and name the file or folder with the rows.")
    if file.suffix in _NOT_READ:
        raise _unknown_format(file)
    if reader is not read_parquet or not file.path.stat().st_size:
        file.check_size()
    return reader(file, layout)


def _read_csv(file: DataFile, layout: Layout) -> Table:
    return (read_fasttext if looks_like_fasttext(file) else read_delimited)(file, layout)


def _read_plain(file: DataFile, layout: Layout) -> Table:
    """Choose the reader by the content, for a name such as `.txt` that says little."""
    if looks_like_json(file):
        return read_json(file)
    if looks_like_fasttext(file):
        return read_fasttext(file)
    if looks_like_conll(file, layout):
        return read_conll(file, layout)
    is_known = file.suffix in _READERS or layout.header is not None or bool(layout.columns)
    if not (is_known or has_columns(file, layout)):
        raise _unknown_format(file)
    return read_delimited(file, layout)


def _unknown_format(file: DataFile) -> InputError:
    return InputError(
        f"Cannot tell the format of {file}. Save it as one of {listing(_READERS, 20)}."
    )


_READERS: dict[str, Callable[[DataFile, Layout], Table]] = {
    ".csv": _read_csv,
    **dict.fromkeys((".tsv", ".txt"), _read_plain),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    ".parquet": read_parquet,
    **dict.fromkeys((".xlsx", ".xlsm"), read_excel),
    **dict.fromkeys((".conll", ".conllu", ".iob", ".iob2", ".bio"), read_conll),
}
