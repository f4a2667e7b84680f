"""The command's own error."""

from collections.abc import Iterator
from contextlib import contextmanager

from pu_svm.exceptions import InputError

BAD_USAGE = 2  # the exit code, as in argparse


class UsageError(Exception):
    """Options that make no sense together."""


@contextmanager
def blaming_options() -> Iterator[None]:
    """For checks that read no file: what they refuse is a fault of the options."""
    try:
        yield
    except InputError as error:
        raise UsageError(str(error)) from None
