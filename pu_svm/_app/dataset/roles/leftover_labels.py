"""Labels that were left in the files of known and unlabeled rows, and give the answer away."""

from collections.abc import Sequence

import numpy as np

from pu_svm._app.dataset.labels import LABEL_NAMES
from pu_svm._app.dataset.roles import hints
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch, key_codes, text_codes
from pu_svm._base.messages import quote, warn
from pu_svm.exceptions import InputError

_MOST_CLASSES = 30
_MOST_SPELLINGS = 2  # of each class, on average
_FEWEST_ROWS = 10  # With fewer known rows for each of their values, sharing them may be chance.
# If all known rows share one value, the column holds labels only if less than this share of the
# unlabeled rows has it.
_MOST_SHARING_ONE = 0.9
_MOST_SHARING_SOME = 0.7  # This is the same limit, if the known rows have a few values.
_MOST_WITNESSES = 50  # other columns that are compared
# Another column shows a real difference if it passes this z-score, for categories, or this
# p-value, for numbers.
_Z_SCORE = 6.0
_P_VALUE = 1e-5


def _tells_apart(chunks: Sequence[Batch], name: str, known: np.ndarray, alike: np.ndarray) -> bool:
    """Whether a column differs between the `known` rows and the unlabeled rows `alike`."""
    if hints.is_id_name(name) or any(name in r.index_names or not r.has(name) for r in chunks):
        return False
    try:
        values = np.concatenate([rows.numbers(name) for rows in chunks])
    except InputError:
        codes, keys = key_codes(chunks, name)
        n_rows, n_known = (np.bincount(codes[m], None, len(keys)) for m in (known | alike, known))
        common, rate = n_rows >= _FEWEST_ROWS, n_known.sum() / n_rows.sum()
        return rates_differ(n_rows[common], n_known[common], rate, _Z_SCORE)
    if len(np.unique(values)) == len(values) and (values == values.round()).all():
        return False  # serial numbers
    from scipy.stats import mannwhitneyu  # Few jobs come this far, and the import is slow.

    samples = [values[side & ~np.isnan(values)] for side in (known, alike)]
    return min(map(len, samples)) >= _FEWEST_ROWS and mannwhitneyu(*samples).pvalue < _P_VALUE


def _has_many_values(chunks: Sequence[Batch], name: str) -> bool:
    """A quick test, which spares a column of ids or measurements the comparison of its cells."""
    if all(rows.kind(name) == "number" for rows in chunks):
        count = len(np.unique(np.concatenate([rows.plain_numbers([name])[0] for rows in chunks])))
    else:
        count = len(text_codes(chunks, name)[1])
    return count > _MOST_CLASSES * _MOST_SPELLINGS


def leftover_label_reason(
    chunks: Sequence[Batch], sampled: Sequence[Batch], name: str, labeled: np.ndarray
) -> str | None:
    """Why a column is taken for labels, or None if it is not."""
    if cells.fold(name) in LABEL_NAMES:
        return "labels inside the files are not used"
    if not labeled.any() or labeled.all() or _has_many_values(sampled, name):
        return None
    codes, keys = key_codes(chunks, name)
    known, others = (np.bincount(codes[m], minlength=len(keys)) for m in (labeled, ~labeled))
    if np.count_nonzero(others) > _MOST_CLASSES:
        return None
    n_values, alike = np.count_nonzero(known), (known > 0)[codes] & ~labeled
    share, are_many = alike.sum() / others.sum(), known.sum() >= _FEWEST_ROWS * n_values
    # A feature that is nearly always zero can be so in every positive row by chance.
    is_constant = n_values == 1 and share < _MOST_SHARING_ONE and (are_many or not share)
    is_constant &= known.sum() > 1
    if not is_constant and not (are_many and share < _MOST_SHARING_SOME):
        return None
    # If it held the class, the unlabeled rows with the known rows' values would be just like them.
    witnesses = [other for other in chunks[0].columns if other != name][:_MOST_WITNESSES]
    if share and any(_tells_apart(chunks, other, labeled, alike) for other in witnesses):
        return None
    if is_constant:
        warn(
            f"column {quote(name)} is {quote(keys[known.argmax()])} in every positive row, so it"
            " was taken for labels and not used; --feature or --categorical would keep it"
        )
        return "the same in every positive row"
    warn(
        f"column {quote(name)} is used, but it alone rules out many unlabeled rows; if it"
        " holds their true class, leave it out with --ignore"
    )
    return None


def rates_differ(
    n_rows: np.ndarray, n_labeled: np.ndarray, rate: float, z_score: float = 3.0
) -> bool:
    """Whether levels are labeled at rates further from `rate` than chance explains.

    This is Pearson's statistic with its exact variance, since most levels have few rows.
    """
    if not len(n_rows) or not 0 < rate < 1:
        return False
    variances = n_rows * rate * (1 - rate)
    excess = (np.square(n_labeled - n_rows * rate) / variances - 1).sum()
    deviation = np.sqrt(np.abs(2 + (1 - 6 * rate * (1 - rate)) / variances).sum())
    return bool(excess > z_score * deviation)
