"""Warnings that a result should not be taken at face value."""


class PUWarning(UserWarning):
    """The base of this package's warnings."""


class NothingLearnedWarning(PUWarning):
    """Out of fold, the classifier ranks the rows no better than chance."""


class FewLabelsWarning(PUWarning):
    """There are too few labeled rows for a reliable estimate of c."""
