"""Writing a file so that a kill or a full disk leaves the old one whole."""

import gzip
import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, TextIO

StrPath = str | os.PathLike[str]


@contextmanager
def _replace_when_done(path: str) -> Iterator[IO[bytes]]:
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe must be written to, not replaced.
        with open(path, "wb") as stream:
            yield stream
        return

    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".pu-svm-{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "xb") as stream:
            with suppress(OSError):
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.errno and error.filename in (None, draft):
            raise OSError(error.errno, error.strerror, path) from error
        raise


@contextmanager
def write_bytes(path: StrPath) -> Iterator[Any]:
    """A stream that becomes `path` once the block ends well; gzipped if `path` ends in .gz."""
    path = os.fspath(path)
    with _replace_when_done(path) as stream:
        if path.lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed:
                yield packed
        else:
            yield stream


@contextmanager
def write_text(path: StrPath) -> Iterator[TextIO]:
    """As `write_bytes`, for UTF-8 text whose line ends are written as given."""
    with write_bytes(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", "backslashreplace", "", write_through=True)
        try:
            yield text
        finally:
            with suppress(OSError):  # closing the stream reports it
                text.detach()
