"""A data file of any format, a folder or data in memory, read in chunks."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.columns import to_arrow
from pu_svm._app.io.frames import Frame, is_in_memory
from pu_svm._app.io.guess_format import binary_format, guess_format, is_plain_text
from pu_svm._app.io.limits import take_batch
from pu_svm._app.io.options import ReadOptions, split_sheet
from pu_svm._app.io.readers import FORMATS
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.source import MAX_LINE_LENGTH, Source
from pu_svm.exceptions import InputError

Opened = tuple[Source, str, dict[str, str]]  # a source, its format, and its `name=value` folders

_LEFT_BY_SYSTEMS = ("thumbs.db", "desktop.ini", "__macosx")
# Each of these formats keeps a log, which alone says what Parquet files and rows are current.
_TABLE_LOGS = {
    "_delta_log": "a Delta Lake table; read it with deltalake",
    "metadata/[v0][0-9]*.metadata.json*": "an Iceberg table; read it with pyiceberg",
    ".hoodie": "a Hudi table; read it with hudi",
}
_MARKED_UP = (".html", ".htm", ".xml", ".rtf")


class TextFolder(Source):
    """Documents, as the columns `id` (the path inside the folder) and `text`."""

    def __init__(self, name: str, parts: list[Path], options: ReadOptions) -> None:
        self.name = name
        self.path = os.path.abspath(name)
        self.is_spooled = False
        self._parts = parts
        self._options = options
        self._guessed: set[str] = set()  # These files were taken for Windows-1252.

    def __len__(self) -> int:
        return len(self._parts)

    def _read(self, part: Path) -> str:
        source = Source(os.path.join(self.name, part), self._options.encoding, quiet=True)
        if not self._options.format and (source.suffix in _MARKED_UP or not is_plain_text(source)):
            raise self.error(
                f"a folder must hold only Parquet files or only plain documents, unlike"
                f" {source.name}; give tables and references by their own names"
            )
        text = b""
        for block in source.blocks():
            text += block
            if len(text) > MAX_LINE_LENGTH:
                raise source.too_long("the document")
        if source.encoding == "cp1252" and not self._options.encoding:
            self._guessed.add(source.name)
        return text.decode()

    def chunks(self) -> Iterator[Batch]:
        documents = enumerate(map(self._read, self._parts))
        while batch := take_batch(documents):
            places, texts = zip(*batch, strict=True)
            ids = to_arrow([self._parts[place].as_posix() for place in places])
            yield Batch(
                file=self.name,
                row=np.array(places) + 1,
                columns=Columns.of({"id": ids, "text": pa.array(texts)}),
                layout="folder, one document a file",
                format="folder",
            )
        if self._guessed:
            warn(
                f"{self.name}: read {count_of(len(self._guessed), 'file')} as Windows-1252, such as"
                f" {quote(min(self._guessed), limit=200)}; if wrong, set --encoding"
            )


class HeldFile(Source):
    """The rows of a file that has been read, so that many jobs can share them."""

    def __init__(self, name: str, batches: Sequence[Batch]) -> None:
        self.name = name
        self.path = f"<rows at {id(batches)}>"
        self.is_spooled = True
        self.batches = batches

    def __len__(self) -> int:
        return sum(map(len, self.batches))

    def chunks(self) -> Iterator[Batch]:
        return iter(self.batches)


@dataclass(frozen=True)
class Held:
    """What one of the user's arguments stands for, once it has been read."""

    name: str
    files: Sequence[HeldFile]

    def changed(self, change: Callable[[Batch], Batch]) -> "Held":
        """With each chunk changed. Files that are left with no rows are dropped."""
        files = (HeldFile(f.name, list(filter(len, map(change, f.batches)))) for f in self.files)
        return Held(self.name, list(filter(len, files)))


@dataclass(frozen=True)
class DataFile:
    """One input, which can be read any number of times."""

    source: Source
    format: str  # a key of FORMATS, or "frame" or "folder"
    options: ReadOptions
    index: int  # its place among the inputs
    argument: int  # the place of the path that named it, which may be a folder's
    folder_keys: dict[str, str] = field(default_factory=dict)

    @property
    def is_shareable(self) -> bool:
        """Whether another process could read a part of it."""
        return self.format == "parquet" and not self.source.is_spooled

    @property
    def identity(self) -> tuple[str, str]:
        """Two inputs have the same identity if they are one file, or one sheet of a workbook."""
        is_workbook = self.format == "xlsx" and not isinstance(self.source, HeldFile)
        sheet = self._sheet[0].layout if is_workbook and self._sheet else ""
        return os.path.realpath(self.source.path), sheet

    @cached_property
    def _sheet(self) -> list[Batch]:
        """A sheet can only be parsed whole, so it is kept for the next pass."""
        return list(FORMATS["xlsx"].reader()(self.source, self.options))

    def _read(self, row_group: int | None) -> Iterable[Batch]:
        if isinstance(self.source, Frame | TextFolder | HeldFile):
            return self.source.chunks()
        if self.format == "xlsx":
            return self._sheet
        read = FORMATS[self.format].reader()
        if row_group is not None:
            return read(self.source, self.options, row_group)
        return read(self.source, replace(self.options, format=self.format))

    def chunks(self, row_group: int | None = None) -> Iterator[Batch]:
        """The rows of the file, or of one row group if it is shareable."""
        options = self.options
        is_empty = True
        for rows in self._read(row_group):
            is_empty = False
            keys = {name: pa.repeat(value, len(rows)) for name, value in self.folder_keys.items()}
            yield replace(
                rows,
                columns=Columns.of(keys) | rows.columns,
                file_index=self.index,
                missing=options.missing,
                date_order=options.date_order,
                decimal=options.decimal or rows.decimal,
            )
        # An empty part of a Parquet data set is ordinary; an empty text file is a failed export.
        if is_empty and self.format != "parquet":
            raise self.source.no_rows()

    def parquet_metadata(self) -> Any:
        from pu_svm._app.io.readers import parquet

        return parquet.read_metadata(self.source)

    def estimate_rows(self) -> int | None:
        """About how many rows there are, for a progress bar. None where that is not cheap."""
        if isinstance(self.source, Frame | TextFolder | HeldFile):
            return len(self.source)
        if self.format == "parquet":
            return self.parquet_metadata().num_rows
        return self.source.estimate_lines() if FORMATS[self.format].has_a_row_a_line else None


def _list_files(folder: str) -> list[Path]:
    """The files at any depth that are not hidden, part 2 before part 10."""

    def natural_order(part: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in part.parts]

    def is_hidden(part: Path) -> bool:
        return any(name[0] == "." or name.lower() in _LEFT_BY_SYSTEMS for name in part.parts)

    parts = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return sorted((part for part in parts if not is_hidden(part)), key=natural_order)


def _partition_keys(part: Path) -> dict[str, str]:
    """Hive's `name=value` folders, as text. `pyarrow.dataset` would turn the code 007 into 7."""
    keys = {}
    for folder in part.parent.parts:
        name, equals, value = unquote(folder).partition("=")
        if equals:
            keys[name] = "" if value == "__HIVE_DEFAULT_PARTITION__" else value
    return keys


def _refuse_logged_tables(name: str, parts: Iterable[Path]) -> None:
    """The Parquet files of such a table also hold the rows that it has deleted or replaced."""
    folders = {folder.resolve() for folder in {part.parent for part in parts}}
    for folder in folders.union(*(folder.parents for folder in folders)):
        for log, kind in _TABLE_LOGS.items():
            if any(folder.glob(log)):
                raise InputError(
                    f"{name}: may hold deleted rows, as {folder} is {kind}, and pass the result or"
                    " save it as Parquet in another folder"
                )


def _open_folder(name: str, options: ReadOptions) -> list[Opened]:
    """The parts of a Parquet data set, or else the folder as one source of documents."""
    files = _list_files(name)
    _refuse_logged_tables(name, (Path(name, part) for part in files))
    # Spark and Hive keep their own records under names such as _SUCCESS.
    parts = [part for part in files if not any(step[0] == "_" for step in part.parts)]
    if not parts:
        raise InputError(f"{name}: the folder holds no Parquet files and no documents")
    found: list[Opened] = []
    for part in parts:
        source = Source(os.path.join(name, part), options.encoding, quiet=True)
        if (options.format or binary_format(source)) == "parquet":
            found.append((source, "parquet", _partition_keys(part)))
        elif found or options.format not in (None, "text"):
            raise InputError(f"{name}: a folder must hold only Parquet files, unlike {source.name}")
        else:
            return [(TextFolder(name, files, options), "folder", {})]
    return found


def _open_path(name: str, options: ReadOptions) -> list[Opened]:
    if name != "-" and os.path.isdir(name):
        return _open_folder(name, options)
    source = Source(split_sheet(name)[0], options.encoding)
    source.name = name  # Messages name the sheet too.
    if options.format:
        format = options.format
    elif options.delimiter:
        format = binary_format(source) or "csv"
    else:
        format = guess_format(source)
    if format == "parquet":
        _refuse_logged_tables(name, [Path(source.path)])
    return [(source, format, {})]


def name_of(given: object) -> str:
    """What messages call one of the user's arguments."""
    return given.name if isinstance(given, Frame | Held) else str(given)


def open_files(inputs: Iterable[object], options: ReadOptions) -> list[DataFile]:
    """The files that paths, frames and matrices stand for."""
    files: list[DataFile] = []
    for argument, given in enumerate(inputs):
        if isinstance(given, Held):
            for held in given.files:
                format = held.batches[0].format
                files.append(DataFile(held, format, options, index=len(files), argument=argument))
            continue
        if isinstance(given, Frame) or is_in_memory(given):
            frame = given if isinstance(given, Frame) else Frame(given, f"frame {argument + 1}")
            files.append(DataFile(frame, "frame", options, index=len(files), argument=argument))
            continue
        if not isinstance(given, str | os.PathLike):
            raise TypeError(f"expected a path, a frame or a matrix, not {type(given).__name__}")
        name = os.fspath(given)
        if name == "-" and any(file.source.name == "-" for file in files):
            raise InputError("standard input (-) can be read only once")
        own = replace(options, sheet=split_sheet(name)[1] or options.sheet)
        for source, format, keys in _open_path(name, own):
            files.append(
                DataFile(source, format, own, index=len(files), argument=argument, folder_keys=keys)
            )
    return files
