"""Errors in users' files, and warnings that a result should not be taken at face value."""


class InputError(ValueError):
    """A file cannot be used. The message names the file, the line if there is one, and why."""


class PUWarning(UserWarning):
    """The base of this package's warnings."""


class InputWarning(PUWarning):
    """A file was read, but something in it deserves a look."""


class NothingLearnedWarning(PUWarning):
    """Out of fold, the classifier ranks the rows no better than chance."""


class FewLabelsWarning(PUWarning):
    """There are too few labeled rows for a reliable estimate of c."""
