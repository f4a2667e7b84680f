"""No-data codes, such as -9999, in columns of numbers.

Only the very values that training took for codes ever count as missing. Any other far value is a
measurement, and the scaling keeps it from outweighing the rest.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc

from pu_svm._base.messages import count_of, number_to_text, quote, warn
from pu_svm._base.types import Floats, Mask

_NINES = [10.0**digits - less for digits in range(2, 13) for less in (1, 2, 3)]
_FRACTIONS = [99.9, 999.9, 999.25, 9999.9, 99999.9]  # Those that end in .99 are more often prices.
_REPEATED_DIGITS = [float(digit * length) for digit in "678" for length in range(3, 9)]
_INTEGER_LIMITS = [2.0**15 - 1, 2.0**15, 2.0**16 - 1, 2.0**31 - 1, 2.0**31, 2.0**32 - 1]
_FORMS = np.array([*_NINES, *_FRACTIONS, *_REPEATED_DIGITS, *_INTEGER_LIMITS])
_LEAST_GAP = 3  # A code lies this many times as far from the other values as they are spread.
_FEWEST_ORDINARY = 20  # With fewer other values to judge by, nothing is a code.
_P_VALUE = 1e-3  # A value marks the class if chance would give so many known rows this seldom.
_MOST_COLUMNS_LISTED = 5


def _look_like_codes(values: Floats) -> Mask:
    return np.isin(np.abs(values), _FORMS)


def _marks_the_class(has_value: Mask, labeled: Mask) -> bool:
    """Whether a value is commoner in the known rows, as an amount just under a limit is in frauds.

    One that only the known rows have is how their source writes a gap.
    """
    n_known, n_all = labeled[has_value].sum(), has_value.sum()
    return bool(n_known < n_all and bdtrc(n_known - 1, n_all, labeled.mean()) < _P_VALUE)


def _codes_in(values: Floats, labeled: Mask) -> Floats:
    """The values of one column that have the form of a code, and stand clear of all the others."""
    has_form = _look_like_codes(values)
    ordinary = values[~has_form & ~np.isnan(values)]
    if len(ordinary) < _FEWEST_ORDINARY or ordinary.min() == ordinary.max():
        return np.empty(0)
    low, high = float(ordinary.min()), float(ordinary.max())
    reach = _LEAST_GAP * (high - low)
    # Where only codes are negative, their sign sets them apart.
    least = max(low - reach, 0) if low >= 0 else low - reach
    candidates = np.unique(values[has_form])
    above = candidates[candidates > high + reach]
    above = above[[not _marks_the_class(values == value, labeled) for value in above]]
    return np.append(candidates[candidates < least], above)


def find_codes(values: Floats, names: Sequence[str], labeled: Mask) -> Floats | None:
    """For a block of rows by columns, the codes of each column, which a warning names.

    They too come as rows by columns, filled up with NaN. A block that has none gives None.
    """
    at_an_end = _look_like_codes(np.fmin.reduce(values)) | _look_like_codes(np.fmax.reduce(values))
    found = {j: _codes_in(values[:, j], labeled) for j in np.flatnonzero(at_an_end).tolist()}
    found = {j: own for j, own in found.items() if len(own)}
    if not found:
        return None
    codes = np.full((max(map(len, found.values())), len(names)), np.nan)
    places = []
    for j, own in found.items():
        codes[: len(own), j] = own
        listed = ", ".join(map(number_to_text, own.tolist()))
        n_rows = count_of(np.isin(values[:, j], own).sum(), "row")
        places.append(f"{listed} in {quote(names[j])} ({n_rows})")
    n_more = len(places) - _MOST_COLUMNS_LISTED
    if n_more > 0:
        places[_MOST_COLUMNS_LISTED:] = [f"and in {count_of(n_more, 'more column')}"]
    warn(f"some values look like no-data codes, and count as missing: {'; '.join(places)}")
    return codes


def without_codes(values: Floats, codes: Floats | None) -> Floats:
    """`values`, with a gap in place of each of the codes that `find_codes` gave."""
    if codes is None:
        return values
    values = values.copy(order="K")
    for code_of_each_column in codes:
        values[values == code_of_each_column] = np.nan
    return values
