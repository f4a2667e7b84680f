"""A data file of any format, a folder or a frame, read in chunks."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pu_svm._io.batch import Batch
from pu_svm._io.formats import binary_format, guess_format
from pu_svm._io.frames import Frame, is_frame
from pu_svm._io.read_options import ReadOptions
from pu_svm._io.readers import folders, parquet
from pu_svm._io.readers.delimited import read_delimited
from pu_svm._io.readers.documents import read_documents
from pu_svm._io.readers.json_lines import read_json_lines
from pu_svm._io.readers.libsvm import read_libsvm
from pu_svm._io.readers.npz import read_npz
from pu_svm._io.readers.references import read_references
from pu_svm._io.readers.workbook import read_workbook
from pu_svm._io.source import Source
from pu_svm.exceptions import InputError


@dataclass(frozen=True)
class DataFile:
    source: Source
    format: str
    options: ReadOptions
    index: int  # its place among the inputs
    argument: int  # the place of the path that named it, which may be a folder's
    folder_keys: dict[str, str] = field(default_factory=dict)

    @property
    def is_shareable(self) -> bool:
        """Whether another process could read a part of it."""
        return self.format == "parquet" and not self.source.is_spooled

    @cached_property
    def _sheet(self) -> list[Batch]:
        """A sheet can only be parsed whole, so it is kept for the next pass."""
        return list(read_workbook(self.source, self.options))

    def _read(self, row_group: int | None) -> Iterable[Batch]:
        if isinstance(self.source, Frame | folders.TextFolder):
            return self.source.chunks()
        match self.format:
            case "libsvm":
                return read_libsvm(self.source)
            case "parquet":
                return parquet.read_parquet(self.source, self.folder_keys, row_group)
            case "npz":
                return read_npz(self.source)
            case "text":
                return read_documents(self.source)
            case "xlsx":
                return self._sheet
            case "jsonl":
                return read_json_lines(self.source, self.options)
            case "ris" | "medline":
                return read_references(self.source, self.format)
        return read_delimited(self.source, self.options)

    def chunks(self, row_group: int | None = None) -> Iterator[Batch]:
        empty = True
        options = self.options
        told: dict[str, Any] = {"missing": options.missing, "date_order": options.date_order}
        told |= {"decimal": options.decimal} if options.decimal else {}
        for rows in self._read(row_group):
            empty = False
            yield replace(rows, file_index=self.index, **told)
        # An empty part of a Parquet data set is ordinary; an empty text file is a failed export.
        if empty and self.format != "parquet":
            raise self.source.error("the file has no data rows")

    def estimate_rows(self) -> int | None:
        """About how many rows there are, for a progress bar. None where that is not cheap."""
        if isinstance(self.source, Frame | folders.TextFolder):
            return len(self.source)
        if self.format == "parquet":
            return parquet.count_rows(self.source)
        if self.format in ("csv", "tsv", "libsvm", "text", "jsonl"):
            return self.source.estimate_lines()
        return None


def _open_path(name: str, options: ReadOptions) -> list[tuple[Source, str, dict[str, str]]]:
    """The source, the format and the `name=value` folders of each file that `name` stands for."""
    if name != "-" and os.path.isdir(name):
        return folders.open_folder(name, options)
    source = Source(name, options.encoding)
    if options.format:
        return [(source, options.format, {})]
    kind = (binary_format(source) or "csv") if options.delimiter else guess_format(source)
    return [(source, kind, {})]


def open_files(inputs: Iterable[Any], options: ReadOptions) -> list[DataFile]:
    """The files that paths and frames stand for."""
    files: list[DataFile] = []
    for argument, given in enumerate(inputs):
        if isinstance(given, Frame) or is_frame(given):
            frame = given if isinstance(given, Frame) else Frame(given, f"frame {argument + 1}")
            files.append(DataFile(frame, "frame", options, len(files), argument))
            continue
        name = os.fspath(given)
        if name == "-" and any(file.source.name == "-" for file in files):
            raise InputError("standard input (-) can be read only once")
        for source, kind, keys in _open_path(name, options):
            files.append(DataFile(source, kind, options, len(files), argument, keys))
    return files
