"""Folders: the parts of a Parquet data set, or text files with one document each."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.columns import to_arrow
from pu_svm._app.io.guess_format import binary_format, is_plain_text
from pu_svm._app.io.limits import take_batch
from pu_svm._app.io.read_options import ReadOptions
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.source import MAX_LINE_LENGTH, Source
from pu_svm.exceptions import InputError

_LEFT_BY_SYSTEMS = ("thumbs.db", "desktop.ini", "__macosx")
_MARKED_UP = (".html", ".htm", ".xml", ".rtf")


def _list_files(folder: str) -> list[Path]:
    """The files at any depth that are not hidden, part 2 before part 10."""

    def natural_order(part: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in part.parts]

    def is_hidden(part: Path) -> bool:
        return any(name[0] == "." or name.lower() in _LEFT_BY_SYSTEMS for name in part.parts)

    parts = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return sorted((part for part in parts if not is_hidden(part)), key=natural_order)


def _partition_keys(part: Path) -> dict[str, str]:
    pairs = (unquote(name).partition("=") for name in part.parts[:-1])
    return {
        name: "" if value == "__HIVE_DEFAULT_PARTITION__" else value
        for name, equals, value in pairs
        if equals
    }


class TextFolder(Source):
    """Documents, as the columns `id` (the path inside the folder) and `text`."""

    def __init__(self, name: str, parts: list[Path], options: ReadOptions) -> None:
        self.name, self.path, self.is_spooled = name, os.path.abspath(name), False
        self._parts, self._options = parts, options
        self._guessed: set[str] = set()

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
            if len(text := text + block) > MAX_LINE_LENGTH:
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
                self.name,
                np.array(places) + 1,
                {"id": ids, "text": pa.array(texts)},
                layout="folder, one document a file",
                format="folder",
            )
        if self._guessed:
            warn(
                f"{self.name}: read {count_of(len(self._guessed), 'file')} as Windows-1252, such as"
                f" {quote(min(self._guessed), 200)}; if wrong, set --encoding"
            )


def open_folder(name: str, options: ReadOptions) -> list[tuple[Source, str, dict[str, str]]]:
    """The source, the format and the `name=value` folders of each file that a folder stands for."""
    files = _list_files(name)
    # Spark and Hive keep their own records under names such as _SUCCESS.
    parts = [part for part in files if not any(step[0] == "_" for step in part.parts)]
    if not parts:
        raise InputError(f"{name}: the folder holds no Parquet files and no documents")
    sources = (Source(os.path.join(name, part), options.encoding, quiet=True) for part in parts)
    found: list[tuple[Source, str, dict[str, str]]] = []
    for part, source in zip(parts, sources, strict=True):
        if (options.format or binary_format(source)) == "parquet":
            found.append((source, "parquet", _partition_keys(part)))
        elif found or options.format not in (None, "text"):
            raise InputError(f"{name}: a folder must hold only Parquet files, unlike {source.name}")
        else:
            return [(TextFolder(name, files, options), "folder", {})]
    return found
