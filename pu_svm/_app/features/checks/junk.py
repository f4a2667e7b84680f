"""No-data codes and wild cells: numbers that lie too far from their column to be measurements."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc

from pu_svm._base.arrays import in_slabs
from pu_svm._base.messages import count_of, number_to_text, quote, warn
from pu_svm._base.types import Floats, Mask

LARGEST = 1e300  # Sums and differences of numbers within this cannot overflow.

_NINES = [10.0**digits - less for digits in range(2, 13) for less in (1, 2, 3)]
_FRACTIONS = [99.9, 99.99, 999.9, 999.99, 999.25, 9999.9, 9999.99, 99999.9, 99999.99]
_REPEATED_DIGITS = [float(digit * length) for digit in "678" for length in range(3, 9)]
_INTEGER_LIMITS = [2.0**15 - 1, 2.0**15, 2.0**16 - 1, 2.0**31 - 1, 2.0**31, 2.0**32 - 1]
_CODES = np.array([*_NINES, *_FRACTIONS, *_REPEATED_DIGITS, *_INTEGER_LIMITS])
_SMALL_CODES = -np.arange(1.0, 10)  # Surveys write "refused" or "not asked" so.
_MOST_SMALL_CODE_SHARE = 0.25  # A commoner one is a state, such as "never", and harms nothing.
_MOST_STEPS_OF_A_SCALE = 20  # A column with no more distinct values is a scale, such as 1 to 5.
_FEWEST_REPEATS = 5  # A far value that recurs this often is a code, whatever its form.
# A code, or any other junk value, lies this many times as far from the median as ordinary values.
_CODE_GAP = 3
_WILD_GAP = 10
_MOST_WILD_SHARE = 0.05  # More far values are a second population, not mistakes.
_FEWEST_ORDINARY = 20  # With fewer ordinary values to judge by, nothing is junk.
_TAIL_LENGTH = 50  # The heaviness of a tail is estimated from this many values.
_TAIL_SURPRISE = 7  # A tail of that heaviness leaves so wide a gap once in e**7 columns.
# A tail is extrapolated from the stretch between these two shares of the values.
_NEAR_TAIL_SHARE = 0.15
_FAR_TAIL_SHARE = 0.03
_FEWEST_TO_EXTRAPOLATE = 300
_SIGNAL_P_VALUE = 0.001  # Far values mark the positives if chance explains them less often.
_FEWEST_COLUMNS_FOR_USUAL_RANGE = 100
_FEWEST_WITNESSES = 20  # In a wide block, a value is usual if this many clean columns reach it.
_MOST_COLUMNS_LISTED = 5
_MOST_EXAMPLES = 3
_NO_LIMIT = float(np.finfo(float).max)


def is_code(values: Floats) -> Mask:
    """Which values have the form of a no-data code, such as -9999 or 998."""
    return np.isin(np.abs(values), _CODES)


def _without_codes(ordered: Floats) -> Floats:
    """Sorted values, less the codes that stand clear of all the others."""
    if not is_code(ordered[[0, -1]]).any():
        return ordered
    plain = ordered[~is_code(ordered)]
    if len(plain) < _FEWEST_ORDINARY or plain[0] == plain[-1]:
        return ordered
    median = plain[len(plain) // 2]
    reach = _CODE_GAP * max(plain[-1] - median, median - plain[0])
    kept = np.abs(ordered - median) <= reach
    if plain[0] >= 0:  # Where only codes are negative, their sign sets them apart.
        kept &= ordered >= 0
    return ordered[kept]


def _without_small_codes(ordered: Floats) -> Floats:
    """Sorted values, less -1 to -9 where the others are not negative and do not lead up to them."""
    negative, others = np.split(ordered, [np.searchsorted(ordered, 0)])
    is_few = 0 < len(negative) <= _MOST_SMALL_CODE_SHARE * len(ordered)
    if not is_few or len(others) < _FEWEST_ORDINARY or not np.isin(negative, _SMALL_CODES).all():
        return ordered
    steps = np.diff(np.unique(others))
    if len(steps) < 2:
        return ordered
    # A scale may skip zero, as -1, 1, 2, 3 does. There a code must lie a whole scale away.
    least_gap = steps.sum() if len(steps) < _MOST_STEPS_OF_A_SCALE else np.median(steps)
    return others if others[0] - negative[-1] > least_gap else ordered


def _without_far_heap(ordered: Floats) -> Floats:
    """Sorted values, less one that recurs far from all the others, such as the year 0."""
    for end in ordered[[0, -1]]:
        others = ordered[ordered != end]
        n_repeats = len(ordered) - len(others)
        if len(others) >= _FEWEST_ORDINARY and _FEWEST_REPEATS <= n_repeats < len(others):
            gap = min(abs(end - others[0]), abs(end - others[-1]))
            if 0 < _WILD_GAP * (others[-1] - others[0]) < gap:
                ordered = others
    return ordered


def _n_beyond_power_law(logs: Floats) -> int:
    """How many values lie far beyond the power-law tail that the ordinary values predict.

    This finds wild values that leave no gap. `logs` are the logarithms of the distances from the
    median, the largest first.
    """
    if len(logs) < _FEWEST_TO_EXTRAPOLATE:
        return 0
    near = int(_NEAR_TAIL_SHARE * len(logs))
    far = int(_FAR_TAIL_SHARE * len(logs))
    heaviness = (logs[far] - logs[near]) / np.log(near / far)
    limit = logs[far] + heaviness * (np.log(far) + _TAIL_SURPRISE) + np.log(_CODE_GAP)
    return int((logs > max(limit, logs[far] + np.log(_WILD_GAP))).sum())


def _without_wild(ordered: Floats) -> Floats:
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
    n_beyond_wide_gaps = np.flatnonzero(gaps > np.log(_WILD_GAP)) + 1
    for count in reversed(n_beyond_wide_gaps.tolist()):
        # Hill's estimator. Below the k-th largest value, a natural gap is about heaviness / k.
        tail = logs[count : count + min(_TAIL_LENGTH, (n_varying - count) // 2)]
        if count * gaps[count - 1] > _TAIL_SURPRISE * (tail.mean() - tail[-1]):
            n_wild = max(n_wild, count)
            break
    return ordered[distances <= farthest[n_wild]]


def _marks_positives(values: Floats, far: Mask, labeled: Mask) -> bool:
    if labeled[far].all() and is_code(values[far]).all():
        return False  # It is how the positives' source writes a gap.
    return bool(bdtrc(labeled[far].sum() - 1, far.sum(), labeled.mean()) < _SIGNAL_P_VALUE)


def _limits(values: Floats, labeled: Mask) -> tuple[float, float]:
    """One column's junk lies below the first, or above the second."""
    ordered = np.sort(values[~np.isnan(values)]).clip(-LARGEST, LARGEST)
    ordinary = ordered
    for without in (_without_codes, _without_small_codes, _without_far_heap, _without_wild):
        if len(ordinary):
            ordinary = without(ordinary)
    low, high = -_NO_LIMIT, _NO_LIMIT
    if len(ordinary) < len(ordered):
        below, above = values < ordinary[0], values > ordinary[-1]
        if below.any() and not _marks_positives(values, below, labeled):
            low = values[below].max() / 2 + ordinary[0] / 2
        if above.any() and not _marks_positives(values, above, labeled):
            high = values[above].min() / 2 + ordinary[-1] / 2
    return low, high


def _screen(columns: Floats) -> tuple[Mask, Floats, Floats]:
    """Which columns could hold junk of any kind above, and the range of each column."""
    ordered = columns.clip(-LARGEST, LARGEST)
    ordered.sort(axis=1)
    each = np.arange(len(ordered))
    n_filled = (~np.isnan(ordered)).sum(axis=1)
    lowest, highest = ordered[:, 0].copy(), ordered[each, n_filled - 1]
    has_codes = is_code(lowest) | is_code(highest) | np.isin(lowest, _SMALL_CODES)
    widest_gap = np.fmax.reduce(np.diff(ordered), axis=1, initial=0)
    rest = highest - lowest - widest_gap
    has_heap = (widest_gap > _WILD_GAP * rest) & (rest > 0)

    # The distances from the median are worked out in place, and a gap gets the distance 0.
    distances = ordered
    distances -= ordered[each, n_filled // 2][:, None]
    np.abs(distances, out=distances)
    np.fmax(distances, 0, out=distances)
    distances.sort(axis=1)
    n_most_wild = (_MOST_WILD_SHARE * np.count_nonzero(distances, axis=1)).astype(int) + 1
    ordinary = distances[each, np.maximum(distances.shape[1] - 1 - n_most_wild, 0)]
    has_wild = (distances[:, -1] > _WILD_GAP * ordinary) & (ordinary > 0)
    return has_codes | has_heap | has_wild, lowest, highest


def _usual_range(lowest: Floats, highest: Floats) -> tuple[float, float]:
    """The values that many of the columns with these ranges reach."""
    if len(lowest) < _FEWEST_COLUMNS_FOR_USUAL_RANGE:
        return np.inf, -np.inf
    return np.sort(lowest)[_FEWEST_WITNESSES], -np.sort(-highest)[_FEWEST_WITNESSES]


def _examples(junk: Floats) -> str:
    """The commonest values, as text."""
    values, counts = np.unique(junk, return_counts=True)
    order = np.lexsort((-np.abs(values), -counts))[:_MOST_EXAMPLES]
    listed = ", ".join(map(number_to_text, values[order].tolist()))
    return f"{listed} and others" if len(values) > _MOST_EXAMPLES else listed


def _warn_of_junk(columns: Floats, names: Sequence[str], is_junk: Mask) -> None:
    spoilt = np.flatnonzero(is_junk.any(axis=1))
    places = [
        f"{_examples(columns[j, is_junk[j]])} in {quote(names[j])}"
        f" ({count_of(is_junk[j].sum(), 'row')})"
        for j in spoilt[:_MOST_COLUMNS_LISTED]
    ]
    n_more = len(spoilt) - len(places)
    if n_more:
        places.append(f"and in {count_of(n_more, 'more column')}")
    if places:
        listed = "; ".join(places)
        warn(f"some values look like no-data codes or mistakes, and count as missing: {listed}")


def find_junk(columns: Floats, names: Sequence[str], labeled: Mask) -> tuple[Floats, Floats]:
    """For a block of columns by rows, the limits below and above which each column holds junk.

    The junk is named in a warning. Far values that mark the positives are kept as measurements.
    Among thousands of columns, chance alone leaves odd values in some. So in a wide block a value
    is kept too if many of the clean columns reach it.
    """
    is_doubtful, lowest, highest = in_slabs(_screen, columns)
    usual_low, usual_high = _usual_range(lowest[~is_doubtful], highest[~is_doubtful])
    below, above = np.full(len(columns), -_NO_LIMIT), np.full(len(columns), _NO_LIMIT)
    for j in np.flatnonzero(is_doubtful & ((lowest < usual_low) | (highest > usual_high))):
        below[j], above[j] = _limits(columns[j], labeled)
    below, above = np.minimum(below, usual_low), np.maximum(above, usual_high)
    _warn_of_junk(columns, names, (columns < below[:, None]) | (columns > above[:, None]))
    return below, above
