"""The tables of a review file: named items, and logs that only grow. All carry checksums."""

import io
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.events import Event
from pu_svm.exceptions import InputError

APPLICATION_ID = int.from_bytes(b"PUrv")
VERSION = 3
_PIECE_BYTES = 2**24  # This is far below SQLite's limit on one value.
_NOT_DECODED = (
    ValueError, LookupError, TypeError, OSError, EOFError, OverflowError, zlib.error,
    pa.ArrowException,
)  # fmt: skip

# What SQLite and JSON give back. Its type is that of the schema only because its checksum matched.
Stored = Any


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def line_checksum(line: Sequence[object], previous: int = 0) -> int:
    return zlib.crc32(json.dumps(line, default=repr).encode(), previous)


class _ItemWriter:
    """Replaces an item, and saves it piece by piece, so that no copy of the whole is in memory."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        database.execute("DELETE FROM items WHERE name = ?", (name,))
        self._database = database
        self._name = name
        self._unsaved = bytearray()
        self._n_pieces = 0
        self._checksum = 0

    def write(self, data: bytes | memoryview) -> None:
        rest = memoryview(data)
        while rest:
            if len(self._unsaved) == _PIECE_BYTES:
                self.save_piece()
            room = _PIECE_BYTES - len(self._unsaved)
            self._unsaved += rest[:room]
            rest = rest[room:]

    def save_piece(self) -> None:
        """Call it once after the last `write`."""
        self._checksum = zlib.crc32(self._unsaved, self._checksum)
        line = (self._name, self._n_pieces, self._unsaved, self._checksum)
        self._database.execute("INSERT INTO items VALUES (?, ?, ?, ?)", line)
        self._unsaved = bytearray()
        self._n_pieces += 1


class Tables:
    """Reads and writes through `database`, whose transactions are the caller's to manage."""

    def __init__(self, name: str, database: sqlite3.Connection) -> None:
        self.name = name
        self.database = database

    def damaged(self, cause: object) -> InputError:
        return InputError(f"{self.name}: the review file is damaged: {cause}")

    def value(self, query: str, *parameters: object) -> Stored:
        """The first value that a query gives, or None."""
        line = self.database.execute(query, parameters).fetchone()
        return line[0] if line else None

    def create_missing(self) -> None:
        """Create those of the schema's tables that the file lacks, and mark it as of `VERSION`."""
        schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
        for statement in schema.replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS").split(";\n"):
            self.database.execute(statement)
        self.database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self.database.execute(f"PRAGMA user_version = {VERSION}")

    def end_of(self, log: str) -> tuple[int, int]:
        """The number of a log's lines, and their checksum."""
        query = f"SELECT number, checksum FROM {log} ORDER BY number DESC LIMIT 1"
        return self.database.execute(query).fetchone() or (0, 0)

    def length(self, log: str) -> int:
        return self.end_of(log)[0]

    def checksum_at(self, log: str, number: int) -> int:
        """The checksum of a log's first `number` lines; 0 if it has no such line."""
        return self.value(f"SELECT checksum FROM {log} WHERE number = ?", number) or 0

    def append(self, log: str, lines: Iterable[Sequence[Stored]]) -> None:
        """Add lines, each beginning with its number, to one of the schema's logs."""
        for line in lines:
            checksum = line_checksum(line, self.checksum_at(log, line[0] - 1))
            slots = ", ".join("?" * (len(line) + 1))
            self.database.execute(f"INSERT INTO {log} VALUES ({slots})", (*line, checksum))

    def append_events(self, events: Iterable[Event]) -> None:
        lines = []
        for number, event in enumerate(events, self.length("events") + 1):
            *fields, replaces, _detail, _sheet = event
            lines.append((number, *fields, json.dumps(replaces), json.dumps(dict(event.detail))))
        self.append("events", lines)

    def events_after(self, n_seen: int) -> list[Event]:
        return [
            Event(*fields)._replace(replaces=tuple(json.loads(ids)), detail=json.loads(detail))
            for _, *fields, ids, detail in self.lines_after("events", n_seen)
        ]

    def lines_after(self, log: str, n_seen: int) -> list[list[Stored]]:
        """A log's lines after the first `n_seen`, checked, and without their checksums."""
        previous = self.checksum_at(log, n_seen)
        lines = []
        # After Ctrl-C, a cursor that was half read would keep the file locked.
        found = self.database.execute(f"SELECT * FROM {log} WHERE number > ?", (n_seen,)).fetchall()
        for number, (*line, checksum) in enumerate(found, n_seen + 1):
            if line[0] != number or checksum != line_checksum(line, previous):
                raise self.damaged(f"line {number} of its {log} is missing or altered")
            lines.append(line)
            previous = checksum
        return lines

    def items_checksum(self) -> int:
        return self.value("SELECT sum(checksum) FROM items")

    def has(self, name: str) -> bool:
        return bool(self.value("SELECT 1 FROM items WHERE name = ?", name))

    def put(self, name: str, data: bytes | memoryview) -> None:
        item = _ItemWriter(self.database, name)
        item.write(data)
        item.save_piece()

    def get(self, name: str) -> bytes:
        query = "SELECT data, checksum FROM items WHERE name = ? ORDER BY piece"
        parts = []
        checksum = 0
        for part, expected in self.database.execute(query, (name,)).fetchall():
            if not isinstance(part, bytes) or zlib.crc32(part, checksum) != expected:
                raise self.damaged(f"its item {name!r} is altered")
            checksum = expected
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
        except _NOT_DECODED as error:
            raise self.damaged(f"its item {name!r} cannot be read ({error})") from None

    def put_json(self, name: str, value: object) -> None:
        self.put(name, json.dumps(value).encode())

    def get_json(self, name: str, default: Stored = None) -> Stored:
        """Only an item that has a `default` may be missing."""
        if default is not None and not self.has(name):
            return default
        with self.decoding(name):
            return json.loads(self.get(name))

    def put_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        item = _ItemWriter(self.database, name)
        for array in (np.array(list(arrays)), *arrays.values()):
            np.save(item, array, allow_pickle=False)
        item.save_piece()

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
