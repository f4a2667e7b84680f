"""No-data codes and wild cells: numbers that lie too far from their column to be measurements."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from pu_svm._io.cells import number_to_text

LARGEST = 1e300  # sums and differences of numbers within this cannot overflow

_NINES = [10.0**digits - less for digits in range(2, 13) for less in (1, 2, 3)]
_FRACTIONS = [99.9, 99.99, 999.9, 999.99, 999.25, 9999.9, 9999.99, 99999.9, 99999.99]
_REPEATED_DIGITS = [float(digit * length) for digit in "678" for length in range(3, 9)]
_INTEGER_LIMITS = [2.0**15 - 1, 2.0**15, 2.0**16 - 1, 2.0**31 - 1, 2.0**31, 2.0**32 - 1]
_CODES = np.array([*_NINES, *_FRACTIONS, *_REPEATED_DIGITS, *_INTEGER_LIMITS])
_SMALL_CODES = -np.arange(1.0, 10)  # as surveys write "refused" or "not asked"
_MOST_SMALL_CODE_SHARE = 0.25  # a commoner one is a state, such as "never", and harms nothing
_FEWEST_REPEATS = 5  # of a far value, for it to be a code whatever its form
# How many times as far from the median as any ordinary value a junk value must lie.
_CODE_GAP = 3
_WILD_GAP = 10
_MOST_WILD_SHARE = 0.05  # more are a second population, not mistakes
_FEWEST_ORDINARY = 20  # to judge by
_TAIL_LENGTH = 50  # values from which the heaviness of a tail is estimated
_TAIL_SURPRISE = 7  # a tail of that heaviness leaves so wide a gap once in e**7 columns
_TAIL_SHARES = 0.15, 0.03  # of the values: the stretch of a tail that is extrapolated
_FEWEST_TO_EXTRAPOLATE = 300
_SIGNAL_P_VALUE = 0.001


@dataclass(frozen=True)
class Junk:
    """A column's values outside `low` to `high` are junk. `values` are those that were seen."""

    low: float
    high: float
    values: np.ndarray

    def examples(self, most: int = 3) -> str:
        """The commonest values, as text."""
        values, counts = np.unique(self.values, return_counts=True)
        order = np.lexsort((-np.abs(values), -counts))
        listed = ", ".join(map(number_to_text, values[order[:most]].tolist()))
        return listed + (" and others" if len(values) > most else "")


def is_code(values: np.ndarray) -> np.ndarray:
    """Which values have the form of a no-data code, such as -9999 or 998."""
    return np.isin(np.abs(values), _CODES)


def _without_codes(ordered: np.ndarray) -> np.ndarray:
    """Sorted values, less the codes that stand clear of all the others."""
    if not is_code(ordered[[0, -1]]).any():
        return ordered
    plain = ordered[~is_code(ordered)]
    if len(plain) < _FEWEST_ORDINARY or plain[0] == plain[-1]:
        return ordered
    median = plain[len(plain) // 2]
    reach = _CODE_GAP * max(plain[-1] - median, median - plain[0])
    kept = (np.abs(ordered - median) <= reach) & ((ordered >= 0) | (plain[0] < 0))
    return ordered[kept]


def _without_small_codes(ordered: np.ndarray) -> np.ndarray:
    """Sorted values, less -1 to -9 where the others are not negative and do not lead up to them."""
    negative, others = np.split(ordered, [np.searchsorted(ordered, 0)])
    is_few = 0 < len(negative) <= _MOST_SMALL_CODE_SHARE * len(ordered)
    if not is_few or len(others) < _FEWEST_ORDINARY or not np.isin(negative, _SMALL_CODES).all():
        return ordered
    steps = np.diff(np.unique(others))
    is_apart = len(steps) > 1 and others[0] - negative[-1] > np.median(steps)
    return others if is_apart else ordered


def _without_far_heap(ordered: np.ndarray) -> np.ndarray:
    """Sorted values, less one that recurs far from all the others, such as the year 0."""
    for end in ordered[[0, -1]]:
        others = ordered[ordered != end]
        n_repeats = len(ordered) - len(others)
        if len(others) >= _FEWEST_ORDINARY and _FEWEST_REPEATS <= n_repeats < len(others):
            gap = min(abs(end - others[0]), abs(end - others[-1]))
            if 0 < _WILD_GAP * (others[-1] - others[0]) < gap:
                ordered = others
    return ordered


def _n_beyond_power_law(logs: np.ndarray) -> int:
    """Wild cells of many sizes leave no gap, but lie far past the tail as the bulk begins it.

    `logs` are of the distances from the median, the largest first.
    """
    if len(logs) < _FEWEST_TO_EXTRAPOLATE:
        return 0
    near, far = (int(share * len(logs)) for share in _TAIL_SHARES)
    heaviness = (logs[far] - logs[near]) / np.log(near / far)
    limit = logs[far] + heaviness * (np.log(far) + _TAIL_SURPRISE) + np.log(_CODE_GAP)
    return int((logs > max(limit, logs[far] + np.log(_WILD_GAP))).sum())


def _without_wild(ordered: np.ndarray) -> np.ndarray:
    """Sorted values, less the few that lie beyond what the column's own tail could reach."""
    distances = np.abs(ordered - ordered[len(ordered) // 2])
    n_varying = int(np.count_nonzero(distances))
    most = min(int(_MOST_WILD_SHARE * n_varying) + 1, n_varying - _FEWEST_ORDINARY)
    if most < 1:
        return ordered
    farthest = np.sort(distances)[::-1][:n_varying]
    logs = np.log(farthest)
    n_wild = _n_beyond_power_law(logs)
    gaps = logs[:most] - logs[1 : most + 1]
    for count in (np.flatnonzero(gaps > np.log(_WILD_GAP))[::-1] + 1).tolist():
        # Hill's estimator. Below the k-th largest value, a natural gap is about heaviness / k.
        tail = logs[count : count + min(_TAIL_LENGTH, (n_varying - count) // 2)]
        if count * gaps[count - 1] > _TAIL_SURPRISE * (tail.mean() - tail[-1]):
            n_wild = max(n_wild, count)
            break
    return ordered[distances <= farthest[n_wild]]


def _marks_positives(values: np.ndarray, far: np.ndarray, labeled: np.ndarray) -> bool:
    if labeled[far].all() and is_code(values[far]).all():
        return False  # it is how the positives' source writes a gap
    return bool(bdtrc(labeled[far].sum() - 1, far.sum(), labeled.mean()) < _SIGNAL_P_VALUE)


def find_junk(values: np.ndarray, labeled: np.ndarray) -> Junk:
    """The junk in one column. Far values that mark the positives are kept as measurements."""
    ordered = np.sort(values[~np.isnan(values)]).clip(-LARGEST, LARGEST)
    ordinary = ordered
    for without in (_without_codes, _without_small_codes, _without_far_heap, _without_wild):
        ordinary = without(ordinary) if len(ordinary) else ordinary
    low, high = -np.finfo(float).max, np.finfo(float).max
    if len(ordinary) < len(ordered):
        below, above = values < ordinary[0], values > ordinary[-1]
        if below.any() and not _marks_positives(values, below, labeled):
            low = values[below].max() / 2 + ordinary[0] / 2
        if above.any() and not _marks_positives(values, above, labeled):
            high = values[above].min() / 2 + ordinary[-1] / 2
    return Junk(low, high, values[(values < low) | (values > high)])
