"""Where results go. An output never replaces an input, or verdicts that exist nowhere else."""

import errno
import io
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pu_svm._app.cli.terminal import UsageError
from pu_svm._app.io.options import split_sheet
from pu_svm._base.atomic import write_text

_SQLITE_SIGNATURE = b"SQLite format 3\0"


def check_outputs(
    outputs: Iterable[str | None], inputs: Iterable[str | None], own_columns: Collection[str] = ()
) -> None:
    """Fail before the work is done, and keep a copy of each output that might hold verdicts.

    `own_columns` are the columns of the data that the outputs show. A yes in one is no verdict.
    """
    for path in files_to_replace(outputs, inputs):
        # Most runs need no reader here.
        from pu_svm._app.cli.kept_sheets import keep_if_unrecorded

        keep_if_unrecorded(path, own_columns)


def files_to_replace(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> list[Path]:
    """The outputs that exist. Raises an error for one that cannot or must not be written."""
    existing = []
    taken = {os.path.realpath(split_sheet(path)[0]) for path in inputs if path and path != "-"}
    for path in outputs:
        if path is None or path == "-":
            continue
        target = os.path.realpath(path)
        if os.path.isdir(target):
            raise OSError(errno.EISDIR, "it is a folder", path)
        if os.path.exists(path) and not os.path.isfile(path):  # It is a device or a pipe.
            continue
        if target in taken:
            raise UsageError(f"{path} is also an input or another output; choose a new name")
        taken.add(target)
        if not os.path.isdir(os.path.dirname(target)):
            raise OSError(errno.ENOENT, "its folder does not exist", path)
        if not os.access(os.path.dirname(target), os.W_OK):
            raise OSError(errno.EACCES, "its folder is not writable", path)
        if os.path.isfile(path):
            with open(path, "rb") as stream:
                signature = stream.read(len(_SQLITE_SIGNATURE))
            if signature == _SQLITE_SIGNATURE:
                raise UsageError(f"{path} is a review or another database; choose a new name")
            existing.append(Path(path))
    return existing


@contextmanager
def open_output(path: str) -> Iterator[TextIO]:
    if path != "-":
        with write_text(path) as stream:
            yield stream
        return
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    yield sys.stdout
