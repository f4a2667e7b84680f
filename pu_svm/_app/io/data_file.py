"""A data file of any format, a folder or data in memory, read in chunks."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType

import pyarrow as pa

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.folders import TextFolder, open_folder
from pu_svm._app.io.frames import Frame, is_in_memory
from pu_svm._app.io.guess_format import binary_format, guess_format
from pu_svm._app.io.read_options import ReadOptions, split_sheet
from pu_svm._app.io.readers import FORMATS
from pu_svm._base.source import Source
from pu_svm.exceptions import InputError


@dataclass(frozen=True)
class DataFile:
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
        sheet = self._sheet[0].layout if self.format == "xlsx" and self._sheet else ""
        return os.path.realpath(self.source.path), sheet

    @property
    def _reader(self) -> ModuleType:
        return FORMATS[self.format].reader()

    @cached_property
    def _sheet(self) -> list[Batch]:
        """A sheet can only be parsed whole, so it is kept for the next pass."""
        return list(self._reader.read(self.source, self.options))

    def _read(self, row_group: int | None) -> Iterable[Batch]:
        if isinstance(self.source, Frame | TextFolder):
            return self.source.chunks()
        if self.format == "xlsx":
            return self._sheet
        if row_group is not None:
            return self._reader.read(self.source, self.options, row_group)
        return self._reader.read(self.source, replace(self.options, format=self.format))

    def chunks(self, row_group: int | None = None) -> Iterator[Batch]:
        """The rows of the file, or of one row group if it is shareable."""
        is_empty, options = True, self.options
        for rows in self._read(row_group):
            is_empty = False
            keys = {name: pa.repeat(value, len(rows)) for name, value in self.folder_keys.items()}
            yield replace(
                rows,
                columns=keys | rows.columns,
                file_index=self.index,
                missing=options.missing,
                date_order=options.date_order,
                decimal=options.decimal or rows.decimal,
            )
        # An empty part of a Parquet data set is ordinary; an empty text file is a failed export.
        if is_empty and self.format != "parquet":
            raise self.source.no_rows()

    def count_row_groups(self) -> int:
        """The number of parts that a shareable file can be read in."""
        return self._reader.count_row_groups(self.source)

    def estimate_rows(self) -> int | None:
        """About how many rows there are, for a progress bar. None where that is not cheap."""
        if isinstance(self.source, Frame | TextFolder):
            return len(self.source)
        count_rows = getattr(self._reader, "count_rows", None)
        return count_rows(self.source) if count_rows else None


def _open_path(name: str, options: ReadOptions) -> list[tuple[Source, str, dict[str, str]]]:
    """The source, the format and the `name=value` folders of each file that `name` stands for."""
    if name != "-" and os.path.isdir(name):
        return open_folder(name, options)
    source = Source(split_sheet(name)[0], options.encoding)
    source.name = name
    if options.format:
        return [(source, options.format, {})]
    kind = (binary_format(source) or "csv") if options.delimiter else guess_format(source)
    return [(source, kind, {})]


def open_files(inputs: Iterable[object], options: ReadOptions) -> list[DataFile]:
    """The files that paths, frames and matrices stand for."""
    files: list[DataFile] = []
    for argument, given in enumerate(inputs):
        if isinstance(given, Frame) or is_in_memory(given):
            frame = given if isinstance(given, Frame) else Frame(given, f"frame {argument + 1}")
            files.append(DataFile(frame, "frame", options, len(files), argument))
            continue
        if not isinstance(given, str | os.PathLike):
            raise TypeError(f"expected a path, a frame or a matrix, not {type(given).__name__}")
        name = os.fspath(given)
        if name == "-" and any(file.source.name == "-" for file in files):
            raise InputError("standard input (-) can be read only once")
        own = replace(options, sheet=split_sheet(name)[1] or options.sheet)
        for source, kind, keys in _open_path(name, own):
            files.append(DataFile(source, kind, own, len(files), argument, keys))
    return files
