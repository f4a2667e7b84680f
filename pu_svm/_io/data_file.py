"""A data file of any format, read in chunks."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pu_svm._io import layout, npz, parquet
from pu_svm._io.batch import Batch
from pu_svm._io.delimited import read_delimited
from pu_svm._io.documents import read_documents
from pu_svm._io.frames import Frame, is_frame
from pu_svm._io.libsvm_data import looks_like_libsvm, read_libsvm
from pu_svm._io.read_options import ReadOptions
from pu_svm._io.records import take_batch
from pu_svm._io.source import Source
from pu_svm.exceptions import InputError

_SUFFIXES = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".libsvm", ".svm", ".svmlight"], "libsvm"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    ".npz": "npz",
}
_NOT_DATA = {
    b"\x89PUSVM": "this is a model, where a data file was expected",
    b"\x93NUMPY": "this is a .npy file; save it with numpy.savez",
    b"\xd0\xcf\x11\xe0": "this is a workbook; save the sheet as CSV",
    b"%PDF-": "this is a PDF file",
}


def _guess_format(source: Source) -> str:
    head = source.head()
    if head.startswith(parquet.MAGIC) and b"\0" in head:
        return "parquet"
    if head.startswith(npz.MAGIC):
        return "npz"
    for magic, cause in _NOT_DATA.items():
        if head.startswith(magic):
            raise source.error(cause)
    text = next(source.blocks(), b"")[:4096]
    if len(re.findall(rb"[\x01-\x08\x0e-\x1a]", text)) > len(text) / 50 + 1:
        raise source.error("this is not text, Parquet or .npz")
    if source.suffix in _SUFFIXES:
        return _SUFFIXES[source.suffix]
    if source.suffix in (".json", ".jsonl", ".ndjson", ".xml", ".arff"):
        raise source.error(f"{source.suffix} files are not read; convert it, or set --format")

    lines = [line for line in take_batch(source.lines(), 200) if line[1].strip()]
    if looks_like_libsvm([text.strip() for _, text in lines]):
        return "libsvm"
    if lines and all(re.fullmatch(r"[-+]?[01]", text.strip()) for _, text in lines):
        return "libsvm"  # rows without features
    # Prose has commas too, but not the same number on nearly every line.
    if delimiter := layout.guess_delimiter(source, lines, least_share=0.7):
        is_prose = all(f"{delimiter} " in text and len(text.split()) > 6 for _, text in lines)
        has_words = sum(c.isalpha() for c in lines[-1][1]) > len(lines[-1][1]) * 0.6
        if delimiter == "\t" or not (is_prose and has_words):
            return "csv"
    return "text"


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

    def chunks(self, row_group: int | None = None) -> Iterator[Batch]:
        match self.format:
            case _ if isinstance(self.source, Frame):
                chunks = self.source.chunks()
            case "libsvm":
                chunks = read_libsvm(self.source)
            case "parquet":
                chunks = parquet.read_parquet(self.source, self.folder_keys, row_group)
            case "npz":
                chunks = npz.read_npz(self.source)
            case "text":
                chunks = read_documents(self.source)
            case _:
                chunks = read_delimited(self.source, self.options)
        empty = True
        for rows in chunks:
            empty = False
            yield replace(rows, file_index=self.index)
        # An empty part of a Parquet data set is ordinary; an empty text file is a failed export.
        if empty and self.format != "parquet":
            raise self.source.error("the file has no data rows")


def open_files(inputs: Iterable[Any], options: ReadOptions) -> list[DataFile]:
    """The files that paths and frames stand for. A folder stands for the Parquet files in it."""
    files: list[DataFile] = []
    for argument, given in enumerate(inputs):
        if isinstance(given, Frame) or is_frame(given):
            frame = given if isinstance(given, Frame) else Frame(given, f"frame {argument + 1}")
            files.append(DataFile(frame, "frame", options, len(files), argument))
            continue
        name = os.fspath(given)
        if name == "-" and any(file.source.name == "-" for file in files):
            raise InputError("standard input (-) can be read only once")
        is_folder = name != "-" and os.path.isdir(name)
        for part, keys in parquet.list_parts(name) if is_folder else [(name, {})]:
            source = Source(part, options.encoding)
            given = options.format or ("csv" if options.delimiter and not is_folder else None)
            kind = given or _guess_format(source)
            if is_folder and kind != "parquet":
                raise InputError(f"{name}: a folder must hold only Parquet files, unlike {part}")
            files.append(DataFile(source, kind, options, len(files), argument, keys))
    return files
