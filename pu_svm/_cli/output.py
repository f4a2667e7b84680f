"""Where results go."""

import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from pu_svm._base.atomic import write_text
from pu_svm._cli.errors import UsageError


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Fail before the work is done, and never write over an input."""
    taken = {os.path.realpath(path) for path in inputs if path and path != "-"}
    for path in outputs:
        if path is None or path == "-":
            continue
        target = os.path.realpath(path)
        if os.path.isdir(target):
            raise OSError(errno.EISDIR, "it is a folder", path)
        if os.path.exists(path) and not os.path.isfile(path):
            continue
        if target in taken:
            raise UsageError(f"{path} is also an input or another output; choose a new name")
        taken.add(target)
        if not os.path.isdir(os.path.dirname(target)):
            raise OSError(errno.ENOENT, "its folder does not exist", path)
        if not os.access(os.path.dirname(target), os.W_OK):
            raise OSError(errno.EACCES, "its folder is not writable", path)


@contextmanager
def open_output(path: str) -> Iterator[TextIO]:
    if path != "-":
        with write_text(path) as stream:
            yield stream
        return
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    yield sys.stdout
