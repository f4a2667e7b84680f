"""The review file on disk: making it, checking it, and taking turns to read and write it.

Every transaction opens the file anew. So a file that was moved, deleted or replaced by a backup is
seen for what it now is, and nothing is ever written to a file that no longer has the name.
"""

import errno
import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

from pu_svm._app.review.file.migrations import migrate
from pu_svm._app.review.file.tables import APPLICATION_ID, VERSION, Tables
from pu_svm._base.messages import quote
from pu_svm.exceptions import InputError

_SECONDS_TO_WAIT = 120  # A process waits so long for another that is writing.
_SECONDS_PER_TRY = 0.1  # SQLite does not notice Ctrl-C while it waits, so it waits in steps.
_DRAFT = ".pu-svm-{}.review-draft"
_WRITE_ERRORS = {
    sqlite3.SQLITE_FULL: (errno.ENOSPC, "the disk is full"),
    sqlite3.SQLITE_IOERR: (errno.EIO, "the disk refused it"),
    sqlite3.SQLITE_READONLY: (errno.EACCES, "it is read-only"),
    sqlite3.SQLITE_CANTOPEN: (errno.EACCES, "its folder is missing or not writable"),
    sqlite3.SQLITE_BUSY: (errno.EBUSY, "another program holds it"),
}
# A user's own views are harmless. A trigger could change what is saved, and a view under the name
# of one of our tables what is read.
_FOREIGN_CODE = """SELECT type, name FROM sqlite_master WHERE type = 'trigger' OR type = 'view'
    AND lower(name) IN ('items', 'changes', 'events', 'holds')"""


def _connect(address: str) -> sqlite3.Connection:
    return sqlite3.connect(
        address, timeout=_SECONDS_PER_TRY, isolation_level=None, check_same_thread=False, uri=True
    )


def _error_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _execute_when_free(database: sqlite3.Connection, *statements: str) -> None:
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    for statement in statements:
        while True:
            try:
                database.execute(statement).fetchall()
                break
            except sqlite3.OperationalError as error:
                if _error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise


@contextmanager
def _explaining_errors(name: str, writing: bool) -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError:
        raise  # This is a bug of ours, and no fault of the file.
    except sqlite3.Error as error:
        code = _error_code(error)
        if code == sqlite3.SQLITE_NOTADB:
            raise InputError(f"{name}: is not a review file, or is damaged") from None
        if code not in _WRITE_ERRORS:
            raise InputError(f"{name}: the review file is damaged: {error}") from None
        number, cause = _WRITE_ERRORS[code]
        if writing:
            raise OSError(number, f"{cause}, so nothing was saved", name) from None
        raise InputError(f"{name}: cannot be read: {error}") from None


class _MigratedCopy(NamedTuple):
    stamp: tuple[int, ...]  # It changes when the file does.
    database: sqlite3.Connection


class Store(Tables):
    """Use its tables inside `reading` or `writing`, which let in one thread at a time.

    Those blocks do not nest. With no `path`, all of them go through the one `database`.
    """

    def __init__(self, name: str, database: sqlite3.Connection, path: Path | None = None) -> None:
        super().__init__(name, database)
        self._path = path
        self._lock = threading.RLock()
        self._is_closed = False
        self._migrated: _MigratedCopy | None = None

    @classmethod
    @contextmanager
    def creating(cls, path: str | None) -> Iterator[Self]:
        """A store to fill. On disk it is a draft, which takes its name only if all goes well."""
        if path is None:
            yield cls("the review", _connect(":memory:"))._with_schema()
            return
        _check_free(path)
        folder = Path(path).absolute().parent
        _clear_abandoned_drafts(folder)
        draft = folder / _DRAFT.format(secrets.token_hex(6))
        try:
            with _explaining_errors(path, writing=True), closing(_connect(draft.as_uri())) as new:
                # The lock tells other starts that this draft is not abandoned.
                new.execute("PRAGMA locking_mode = EXCLUSIVE")
                new.execute("PRAGMA journal_mode = MEMORY")
                yield cls(path, new)._with_schema()
                _check_free(path)
                if os.name == "nt":  # Windows renames no open file.
                    new.close()
                draft.rename(path)
        finally:
            with suppress(OSError):
                draft.unlink()

    @classmethod
    def open(cls, path: str) -> Self:
        if not os.path.isfile(path):
            raise InputError(f"{path}: no such review file; `pu-svm review start` makes one")
        if not os.access(path, os.R_OK):
            raise InputError(f"{path}: permission denied")
        absolute = Path(path).absolute()
        with _explaining_errors(path, writing=False):
            store = cls(path, _connect(absolute.as_uri() + "?mode=rw"), absolute)
        with store.reading():
            if store.value("PRAGMA quick_check(1)") != "ok":
                raise store.damaged("SQLite's check of it failed")
        return store

    def _with_schema(self) -> Self:
        with self.writing():
            self.create_missing()
        return self

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self.database.close()
            self._forget_migrated()

    def __del__(self) -> None:
        self.close()

    def reading(self) -> AbstractContextManager[None]:
        """All reads in the block see one state of the file."""
        return self._transaction(writing=False)

    def writing(self) -> AbstractContextManager[None]:
        """The block's changes are on disk when it ends, or else none of them is."""
        return self._transaction(writing=True)

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[None]:
        with self._lock, _explaining_errors(self.name, writing):
            if self._is_closed:
                raise InputError(f"{self.name}: the review is closed")
            self._end_transaction()  # Ctrl-C may have cut the last one short.
            try:
                if self._path is None:
                    self.database.execute("BEGIN")
                else:
                    self._begin_in_file(self._path, writing)
                yield
                if writing:
                    _execute_when_free(self.database, "COMMIT")
            finally:
                self._end_transaction()

    def _end_transaction(self) -> None:
        if self._path is None and not self._is_closed:
            self.database.rollback()
        elif self._migrated is None or self.database is not self._migrated.database:
            self.database.close()

    def _begin_in_file(self, path: Path, writing: bool) -> None:
        if not path.is_file():
            unsaved = ", so nothing was saved" if writing else ""
            raise InputError(f"{self.name}: the review file was moved or deleted{unsaved}")
        self.database = _connect(path.as_uri() + "?mode=rw")
        _execute_when_free(
            self.database,
            "PRAGMA trusted_schema = OFF",
            # A commit ends by deleting the journal; EXTRA makes that outlast a power cut too.
            "PRAGMA synchronous = EXTRA",
            "BEGIN IMMEDIATE" if writing else "BEGIN",
            "SELECT count(*) FROM sqlite_master",  # A reader gets its lock with its first read.
        )
        version = self._checked_version()
        if version == VERSION:
            self._forget_migrated()
        elif writing:
            migrate(self, version)
        else:
            with closing(self.database):
                self.database = self._migrated_copy(path, version)

    def _checked_version(self) -> int:
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self.name}: is not a review file")
        version = self.value("PRAGMA user_version")
        if version > VERSION:
            raise InputError(
                f"{self.name}: is a review file of version {version}, newer than the"
                f" {VERSION} that this pu_svm reads; upgrade pu_svm"
            )
        if version < 1:
            raise self.damaged("it has no version")
        foreign = self.database.execute(_FOREIGN_CODE).fetchall()
        if foreign:
            kind, name = foreign[0]
            raise InputError(
                f"{self.name}: the SQL {kind} {quote(name)} in it could alter the review;"
                f" remove it with DROP {kind.upper()}"
            )
        return version

    def _migrated_copy(self, path: Path, version: int) -> sqlite3.Connection:
        """Reading never changes a file, so an old one is read through a temporary copy."""
        status = path.stat()
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if self._migrated is None or self._migrated.stamp != stamp:
            self._forget_migrated()
            copy = _connect("")
            try:
                self.database.backup(copy)
                copy.execute("BEGIN")
                migrate(Tables(self.name, copy), version)
                copy.commit()
            except BaseException:
                copy.close()
                raise
            self._migrated = _MigratedCopy(stamp, copy)
        return self._migrated.database

    def _forget_migrated(self) -> None:
        migrated, self._migrated = self._migrated, None
        if migrated is not None:
            migrated.database.close()


def _check_free(path: str) -> None:
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "it exists, and a review is never written over", path)
    if not os.path.isdir(os.path.dirname(os.path.abspath(path))):
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", path)


def _clear_abandoned_drafts(folder: Path) -> None:
    """A start that is still running holds a lock on its draft, from the draft's first byte on."""
    for draft in folder.glob(_DRAFT.format("*")):
        with suppress(OSError):
            if draft.stat().st_size and not _is_locked(draft):
                draft.unlink()


def _is_locked(path: Path) -> bool:
    try:
        with closing(_connect(path.as_uri() + "?mode=rw")) as database:
            database.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        return _error_code(error) == sqlite3.SQLITE_BUSY
    return False
