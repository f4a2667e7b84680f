"""Which column holds the labels, and which of its values mark the positives.

Labels that were left in files of known and of unlabeled rows are found here too.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from pu_svm._app.dataset.hints import is_id_name
from pu_svm._app.dataset.schema import Schema
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch, key_codes, text_codes
from pu_svm._base.messages import count_of, quote, quote_some, warn
from pu_svm._base.types import Mask
from pu_svm._base.words import DASHES, NO_WORDS, YES_WORDS, is_unmarked
from pu_svm.exceptions import InputError

LABEL_NAMES = (
    "label", "labels", "labeled", "labelled", "is_labeled", "is_positive", "positive", "presence",
    "class", "target", "truth", "true_label", "y_true",
)  # fmt: skip
# These are as often coordinates, so they count only if they hold two values.
_SHORT_LABEL_NAMES = ("s", "y")
_USUAL_NAMES = (*LABEL_NAMES, *_SHORT_LABEL_NAMES)
# Blank labels mean "not reviewed" only if at least this share of the non-positive rows is blank.
_LEAST_BLANK_SHARE = 0.01
_MOST_VALUES_COUNTED = 1000  # A column with more distinct values holds no labels.

ValueCounts = dict[str, Counter[str]]  # for each column, how often it holds each value

# These limits are for labels that were left in the files of known and unlabeled rows.
_MOST_CLASSES = 30
_MOST_SPELLINGS = 2  # A class may have so many spellings on average.
_FEWEST_ROWS = 10  # With fewer known rows for each of their values, sharing them may be chance.
# If all known rows share one value, the column holds labels only if less than this share of the
# unlabeled rows has it.
_MOST_SHARING_ONE = 0.9
_MOST_SHARING_SOME = 0.7  # This is the same limit, if the known rows have a few values.
_MOST_WITNESSES = 50  # So many other columns are compared.
# Another column shows a real difference if it passes this z-score, for categories, or this
# p-value, for numbers.
_WITNESS_Z_SCORE = 6.0
_WITNESS_P_VALUE = 1e-5


def is_label_name(name: str) -> bool:
    return cells.fold(name) in _USUAL_NAMES


def label_candidates(names: Sequence[str]) -> list[str]:
    """The columns that could hold labels, the likeliest first."""
    by_name = [name for name in names if is_label_name(name)]
    by_name.sort(key=lambda name: _USUAL_NAMES.index(cells.fold(name)))
    return list(dict.fromkeys([*by_name, *names[-1:], *names[:1]]))


def count_values(schema: Schema, names: Sequence[str], rows: Batch) -> ValueCounts:
    rows = schema.align(rows)
    counts: ValueCounts = {}
    for name in filter(rows.has, names):
        codes, texts = rows.text_codes(name)
        sizes = np.bincount(codes)
        counts[name] = Counter()
        for code in np.argsort(-sizes, kind="stable")[:_MOST_VALUES_COUNTED]:
            counts[name][cells.to_key(texts[code])] += int(sizes[code])
    return counts


def total_counts(parts: Iterable[ValueCounts]) -> ValueCounts:
    totals: ValueCounts = {}
    for part in parts:
        for name, counts in part.items():
            total = totals.setdefault(name, Counter())
            if len(total) < _MOST_VALUES_COUNTED:
                total.update(counts)
    return totals


def _are_yes_or_no(keys: Iterable[str]) -> bool:
    return all(key in YES_WORDS or key in NO_WORDS for key in keys)


def _is_two_valued(values: Collection[str]) -> bool:
    marked = [key for key in values if not is_unmarked(key)]
    return len(marked) <= 2 or _are_yes_or_no(marked)


def guess_label_column(counts: ValueCounts, wanted: Sequence[str]) -> str | None:
    """The label column, by the values of the candidates and any positive values asked for.

    It is None if no candidate fits, or if several do.
    """
    two_valued = [name for name, values in counts.items() if _is_two_valued(values)]
    if wanted:
        keys = {cells.to_key(value) for value in wanted}
        with_keys = [name for name, values in counts.items() if keys <= values.keys()]
        fitting = [name for name in with_keys if name in two_valued] or with_keys
    else:
        fitting = [name for name in two_valued if len(counts[name]) > 1]
    if len(fitting) == 1 or (fitting and cells.fold(fitting[0]) in _SHORT_LABEL_NAMES):
        return fitting[0]
    return None


def positive_values(column: str, values: Counter[str], wanted: Sequence[str]) -> list[str]:
    """The values of a label column that mean "positive"."""
    seen = quote_some(key for key, _ in values.most_common())
    if wanted:
        keys = [cells.to_key(value) for value in wanted]
        absent = [key for key in keys if key not in values]
        if absent:
            raise InputError(
                f"no row has {quote_some(absent)} in {quote(column)}, which holds {seen}"
            )
        return keys
    marked = [key for key in values if not is_unmarked(key)]
    if all(key in NO_WORDS for key in marked):
        raise InputError(f"no row is marked positive in column {quote(column)}, which holds {seen}")
    if _are_yes_or_no(marked):
        yeses = [key for key in marked if key in YES_WORDS]
        if "x" in yeses and len(yeses) > 1 and NO_WORDS.isdisjoint(marked):
            warn(
                f"column {quote(column)}: {quote_some(yeses)} were all read as yes. If 'x' is a"
                " cross, name the others with --positive-label"
            )
        return yeses
    if len(marked) == 1:
        return marked
    if len(marked) == 2 and all(key.removeprefix("-").isdecimal() for key in marked):
        greater = max(marked, key=float)
        warn(
            f"column {quote(column)} holds {seen}, and the greater, {greater}, was taken to mark"
            " the positives; --positive-label names another"
        )
        return [greater]
    raise InputError(
        f"column {quote(column)} holds {seen}; say which marks the positives with --positive-label"
    )


def rejected_values(
    column: str, values: Counter[str], positive: Collection[str], unlabeled: Sequence[str]
) -> list[str]:
    """The label values that mean "reviewed and rejected".

    A no means that only in a column that also has blanks; otherwise it means unlabeled. So do the
    values in `unlabeled`, which the user gave.
    """
    unlabeled = [cells.to_key(value) for value in unlabeled]
    others = [key for key in values if key not in positive]
    noes = [key for key in others if key in NO_WORDS or (key in DASHES and "+" in positive)]
    noes = [key for key in noes if key not in unlabeled]
    blanks = [key for key in others if key not in noes and (is_unmarked(key) or key in unlabeled)]
    if len(others) == 2 and len(positive) == 1:
        if unlabeled and not noes:
            noes = [key for key in others if key not in blanks]
        if (noes and not blanks) or (len(blanks) == 1 and not noes):
            # The unlabeled one is a blank, or else is not a no, or else is the more common.
            likeliest = max(others, key=lambda key: (key in blanks, key not in noes, values[key]))
            warn(
                f"column {quote(column)} has three values, and {quote_some(others)} were both read"
                " as unlabeled. If one marks rejected rows, name the other: --unlabeled-label"
                f" {quote(likeliest)}"
            )

    n_rejected = sum(values[key] for key in noes)
    n_blank = sum(values[key] for key in blanks)
    if not n_rejected or not n_blank:
        return []
    if n_blank < _LEAST_BLANK_SHARE * (n_blank + n_rejected) and not unlabeled:
        warn(
            f"column {quote(column)} is blank in only {count_of(n_blank, 'row')}, so those and the"
            f" rows with {quote_some(noes)} alike are unlabeled. If the latter were reviewed and"
            f" rejected, say --unlabeled-label {quote(blanks[0])}"
        )
        return []
    warn(
        f"column {quote(column)} has three states: {quote_some(positive)} was read as known,"
        f" {quote_some(noes)} as reviewed and rejected ({count_of(n_rejected, 'row')}, not listed),"
        f" and {quote_some(blanks)} as unreviewed ({count_of(n_blank, 'row')}). If the second are"
        f" merely unlabeled, say --unlabeled-label {quote(noes[0])}"
    )
    return noes


def has_value(rows: Batch, column: str, values: Collection[str]) -> Mask:
    codes, keys = rows.key_codes(column)
    return np.array([key in values for key in keys], bool)[codes]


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

    alike = ~labeled & (known > 0)[codes]  # These unlabeled rows have a known row's value.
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
