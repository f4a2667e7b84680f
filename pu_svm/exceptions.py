"""Errors of this package, and warnings that a result should not be taken at face value.

Examples
--------
A batch script can make any of the warnings an error.

>>> import warnings
>>> from pu_svm import PUSVC
>>> from pu_svm.exceptions import FewLabelsWarning
>>> with warnings.catch_warnings():
...     warnings.simplefilter("error", FewLabelsWarning)
...     PUSVC().fit([[k] for k in range(20)], [k in (15, 17, 19) for k in range(20)])
Traceback (most recent call last):
pu_svm.exceptions.FewLabelsWarning: With only 3 labeled rows, c is uncertain, ...
"""


class InputError(ValueError):
    """Input cannot be used. The message says why, and for a file gives its name and the line."""


class PUWarning(UserWarning):
    """The base of this package's warnings."""


class InputWarning(PUWarning):
    """A file was read, but something in it deserves a look."""


class DoubtfulCountWarning(PUWarning):
    """The fit's own checks doubt its guess at the hidden positives, and so its probabilities."""


class NothingLearnedWarning(PUWarning):
    """Out of fold, the classifier ranks the rows no better than chance."""


class FewLabelsWarning(PUWarning):
    """There are too few labeled rows for a reliable estimate of c."""


class SmallSampleWarning(PUWarning):
    """The sample that `max_unlabeled` drew holds too few hidden positives to count them by."""


class LabelsStandApartWarning(PUWarning):
    """A column gives the labels away, or almost no unlabeled row resembles the labeled ones."""


class BiasedLabelsWarning(PUWarning):
    """The labeled rows look like the easier positives, and so like no random sample of them."""


class PriorWarning(PUWarning):
    """The given prior or c implies more positives than the data allow."""


class PriorNeededError(InputError, AttributeError):
    """A case-control model without a prior was asked for something that needs one."""


class SlowFitWarning(PUWarning):
    """An exact kernel fit that is about to start may take hours."""
