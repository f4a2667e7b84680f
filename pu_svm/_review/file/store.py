"""The review file: one SQLite database of named items and of logs that only grow."""

import errno
import io
import json
import os
import secrets
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pu_svm.exceptions import InputError

APPLICATION_ID = int.from_bytes(b"PUrv")
VERSION = 1
_PIECE_BYTES = 2**24  # far below SQLite's limit on one value
_SECONDS_TO_WAIT = 120  # for another process that is writing
_WRITE_ERRORS = {
    sqlite3.SQLITE_FULL: (errno.ENOSPC, "the disk is full"),
    sqlite3.SQLITE_IOERR: (errno.EIO, "the disk refused it"),
    sqlite3.SQLITE_READONLY: (errno.EACCES, "it is read-only"),
    sqlite3.SQLITE_CANTOPEN: (errno.EACCES, "its folder is missing or not writable"),
    sqlite3.SQLITE_BUSY: (errno.EBUSY, "another program holds it"),
}


def _checksum(line: Sequence[Any]) -> int:
    return zlib.crc32(json.dumps(line, default=repr).encode())


class Store:
    """Use it inside `reading` or `writing`, which let in one thread at a time."""

    def __init__(self, name: str, address: str) -> None:
        self.name = name
        self._lock = threading.RLock()
        with self._explaining_errors(writing=True):
            self._database = sqlite3.connect(
                address, _SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False, uri=True
            )

    @classmethod
    @contextmanager
    def creating(cls, path: str | None) -> Iterator[Self]:
        """A store to fill. On disk it is a draft, which takes its name only if all goes well."""
        if path is None:
            yield cls("the review", ":memory:")._with_schema()
            return
        check_free(path)
        draft = Path(path).absolute().with_name(f".pu-svm-{secrets.token_hex(6)}.tmp")
        store = cls(path, draft.as_uri())
        try:
            yield store._with_schema()
            store.close()
            check_free(path)
            draft.rename(path)
        finally:
            store.close()
            for leftover in (draft, f"{draft}-journal"):
                with suppress(OSError):
                    os.unlink(leftover)

    @classmethod
    def open(cls, path: str) -> Self:
        if not os.path.isfile(path):
            raise InputError(f"{path}: no such review file; `pu-svm review start` makes one")
        if not os.access(path, os.R_OK):
            raise InputError(f"{path}: permission denied")
        store = cls(path, Path(path).absolute().as_uri() + "?mode=rw")
        try:
            store._check()
        except BaseException:
            store.close()
            raise
        return store

    def _with_schema(self) -> Self:
        schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
        marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};"
        with self._explaining_errors(writing=True):
            self._database.executescript(f"BEGIN; {marks} {schema} COMMIT;")
        return self

    def _check(self) -> None:
        with self._explaining_errors(writing=False):
            self._database.execute("PRAGMA trusted_schema = OFF")
            # A commit ends by deleting the journal; EXTRA makes that outlast a power cut too.
            self._database.execute("PRAGMA synchronous = EXTRA")
        with self.reading():
            if self._one("PRAGMA application_id") != APPLICATION_ID:
                raise InputError(f"{self.name}: is not a review file")
            if (version := self._one("PRAGMA user_version")) > VERSION:
                raise InputError(
                    f"{self.name}: is a review file of version {version}, newer than the"
                    f" {VERSION} that this pu_svm reads; upgrade pu_svm"
                )
            if version < 1 or self._one("SELECT count(*) FROM sqlite_master WHERE type IN"
                                        " ('view', 'trigger')"):  # fmt: skip
                raise self.damaged("its tables are not those of a review")
            if self._one("PRAGMA quick_check(1)") != "ok":
                raise self.damaged("SQLite's check of it failed")

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def damaged(self, cause: object) -> InputError:
        return InputError(f"{self.name}: the review file is damaged: {cause}")

    @contextmanager
    def _explaining_errors(self, writing: bool) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise ValueError(f"{self.name}: {error}") from None
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise InputError(f"{self.name}: is not a review file, or is damaged") from None
            if code not in _WRITE_ERRORS:
                raise self.damaged(error) from None
            number, cause = _WRITE_ERRORS[code]
            if writing:
                raise OSError(number, f"{cause}, so nothing was saved", self.name) from None
            raise InputError(f"{self.name}: cannot be read: {error}") from None

    def reading(self) -> Any:
        """All reads in the block see one state of the file."""
        return self._transaction(writing=False)

    def writing(self) -> Any:
        """The block's changes are on disk when it ends, or else none of them is."""
        return self._transaction(writing=True)

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[None]:
        with self._lock, self._explaining_errors(writing):
            if self._database.in_transaction:
                yield
                return
            self._database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            try:
                yield
                self._database.commit()
            finally:
                self._database.rollback()

    def _one(self, query: str) -> Any:
        return self._database.execute(query).fetchone()[0]

    def append(self, log: str, lines: Iterable[Sequence[Any]]) -> None:
        """Add lines, each beginning with its number, to one of the schema's logs."""
        for line in lines:
            marks = ", ".join("?" * (len(line) + 1))
            self._database.execute(f"INSERT INTO {log} VALUES ({marks})", (*line, _checksum(line)))

    def lines_after(self, log: str, n_known: int) -> list[list[Any]]:
        found = self._database.execute(f"SELECT * FROM {log} WHERE number > ?", (n_known,))
        lines = []
        for number, (*line, checksum) in enumerate(found, n_known + 1):
            if line[0] != number or checksum != _checksum(line):
                raise self.damaged(f"line {number} of its {log} is missing or altered")
            lines.append(line)
        return lines

    def put(self, name: str, data: Any) -> None:
        self._database.execute("DELETE FROM items WHERE name = ?", (name,))
        view, checksum = memoryview(data), 0
        for piece, start in enumerate(range(0, len(view), _PIECE_BYTES)):
            part = view[start : start + _PIECE_BYTES]
            checksum = zlib.crc32(part, checksum)
            line = (name, piece, part, checksum)
            self._database.execute("INSERT INTO items VALUES (?, ?, ?, ?)", line)

    def get(self, name: str) -> bytes:
        query = "SELECT data, checksum FROM items WHERE name = ? ORDER BY piece"
        parts, checksum = [], 0
        for part, expected in self._database.execute(query, (name,)):
            if not isinstance(part, bytes) or (checksum := zlib.crc32(part, checksum)) != expected:
                raise self.damaged(f"its item {name!r} is altered")
            parts.append(part)
        if not parts:
            raise self.damaged(f"its item {name!r} is missing")
        return b"".join(parts)

    @contextmanager
    def decoding(self, name: str) -> Iterator[None]:
        """If the block cannot make sense of the item, the file is damaged."""
        try:
            yield
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, OSError, EOFError, pa.ArrowException) as error:
            raise self.damaged(f"its item {name!r} cannot be read ({error})") from None

    def put_json(self, name: str, value: Any) -> None:
        self.put(name, json.dumps(value).encode())

    def get_json(self, name: str) -> Any:
        with self.decoding(name):
            return json.loads(self.get(name))

    def put_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        stream = io.BytesIO()
        for array in (np.array(list(arrays)), *arrays.values()):
            np.save(stream, array, allow_pickle=False)
        self.put(name, stream.getbuffer())

    def get_arrays(self, name: str) -> dict[str, np.ndarray]:
        with self.decoding(name):
            stream = io.BytesIO(self.get(name))
            keys = np.load(stream, allow_pickle=False).tolist()
            return {key: np.load(stream, allow_pickle=False) for key in keys}

    def put_table(self, name: str, table: pa.Table) -> None:
        stream = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_stream(stream, table.schema, options=options) as writer:
            writer.write_table(table)
        self.put(name, stream.getvalue())

    def get_table(self, name: str) -> pa.Table:
        with self.decoding(name):
            table = pa.ipc.open_stream(self.get(name)).read_all()
            table.validate(full=True)
            return table


def check_free(path: str) -> None:
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "it exists, and a review is never written over", path)
    if not os.path.isdir(os.path.dirname(os.path.abspath(path))):
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", path)
