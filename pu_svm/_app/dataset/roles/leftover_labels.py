"""Labels that were left in the files of known and unlabeled rows, and give the answer away."""

from collections.abc import Sequence

import numpy as np

from pu_svm._app.dataset.labels import LABEL_NAMES
from pu_svm._app.dataset.roles.hints import is_id_name
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch, key_codes, text_codes
from pu_svm._base.messages import quote, warn
from pu_svm._base.types import Mask
from pu_svm.exceptions import InputError

# These limits are for labels that were left in the files of known and unlabeled rows.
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
_WITNESS_Z_SCORE = 6.0
_WITNESS_P_VALUE = 1e-5


def leftover_label_reason(
    chunks: Sequence[Batch], sampled: Sequence[Batch], name: str, labeled: Mask
) -> str | None:
    """Why a column is taken for labels that were left in the files, or None if it is not.

    In files of known and of unlabeled rows, such a column would give the answer away.
    """
    if cells.fold(name) in LABEL_NAMES:
        return "labels inside the files are not used"
    if not labeled.any() or labeled.all() or _has_many_values(sampled, name):
        return None
    codes, keys = key_codes(chunks, name)
    known = np.bincount(codes[labeled], minlength=len(keys))
    others = np.bincount(codes[~labeled], minlength=len(keys))
    if np.count_nonzero(others) > _MOST_CLASSES:
        return None

    alike = ~labeled & (known > 0)[codes]  # the unlabeled rows that have a known row's value
    share = alike.sum() / others.sum()
    n_values = np.count_nonzero(known)
    are_many = known.sum() >= _FEWEST_ROWS * n_values
    # A feature that is nearly always zero can be so in every positive row by chance.
    has_one_value = n_values == 1 and known.sum() > 1
    is_constant = has_one_value and share < _MOST_SHARING_ONE and (are_many or share == 0)
    if not is_constant and not (are_many and share < _MOST_SHARING_SOME):
        return None

    # If it held the class, the unlabeled rows with the known rows' values would be just like them.
    witnesses = [other for other in chunks[0].columns if other != name][:_MOST_WITNESSES]
    if alike.any() and any(_tells_apart(chunks, other, labeled, alike) for other in witnesses):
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


def _has_many_values(chunks: Sequence[Batch], name: str) -> bool:
    """A quick test, which spares a column of ids or measurements the comparison of its cells."""
    if all(rows.kind(name) == "number" for rows in chunks):
        numbers = np.concatenate([rows.plain_numbers([name])[0] for rows in chunks])
        count = len(np.unique(numbers))
    else:
        count = len(text_codes(chunks, name)[1])
    return count > _MOST_CLASSES * _MOST_SPELLINGS


def _tells_apart(chunks: Sequence[Batch], name: str, known: Mask, alike: Mask) -> bool:
    """Whether a column differs between the `known` rows and the unlabeled rows `alike`."""
    if is_id_name(name) or any(name in rows.index_names or not rows.has(name) for rows in chunks):
        return False
    try:
        values = np.concatenate([rows.numbers(name) for rows in chunks])
    except InputError:
        codes, keys = key_codes(chunks, name)
        n_rows = np.bincount(codes[known | alike], minlength=len(keys))
        n_known = np.bincount(codes[known], minlength=len(keys))
        common = n_rows >= _FEWEST_ROWS
        rate = n_known.sum() / n_rows.sum()
        return rates_differ(n_rows[common], n_known[common], rate, _WITNESS_Z_SCORE)
    are_serial = len(np.unique(values)) == len(values) and (values == values.round()).all()
    if are_serial:
        return False
    from scipy.stats import mannwhitneyu  # Few jobs come this far, and the import is slow.

    of_known = values[known & ~np.isnan(values)]
    of_alike = values[alike & ~np.isnan(values)]
    if min(len(of_known), len(of_alike)) < _FEWEST_ROWS:
        return False
    return mannwhitneyu(of_known, of_alike).pvalue < _WITNESS_P_VALUE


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
