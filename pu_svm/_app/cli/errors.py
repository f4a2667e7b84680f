"""The command's own error, and its exit codes."""

from collections.abc import Iterator
from contextlib import contextmanager

from pu_svm.exceptions import InputError

BUG, BAD_USAGE, BAD_INPUT, BAD_OUTPUT, LACKS_RESOURCE = 1, 2, 3, 4, 5
INTERRUPTED, PIPE_CLOSED = 130, 141
BY_SIGNAL = 128  # plus its number, as shells have it


class UsageError(Exception):
    """Options that make no sense together."""


@contextmanager
def blaming_options() -> Iterator[None]:
    """For checks that read no file: what they refuse is a fault of the options."""
    try:
        yield
    except InputError as error:
        raise UsageError(str(error)) from None
