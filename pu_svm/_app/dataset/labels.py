"""Which column holds the labels, and which of its values mark the positives."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import partial

import numpy as np

from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.schema import Schema
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._base.messages import count_of, quote, quote_some, warn
from pu_svm._base.types import Mask
from pu_svm._base.words import DASHES, NO_WORDS, YES_WORDS, is_unmarked
from pu_svm.exceptions import InputError

TRUTH_NAMES = ("truth", "true_label", "y_true")
LABEL_NAMES = (
    "label", "labels", "labeled", "labelled", "is_labeled", "is_positive", "positive", "presence",
    "class", "target", *TRUTH_NAMES,
)  # fmt: skip
# These are as often coordinates, so they count only if they hold two values.
_SHORT_LABEL_NAMES = ("s", "y")
_USUAL_NAMES = (*LABEL_NAMES, *_SHORT_LABEL_NAMES)
# A column of such a name may say how each row turned out, or may be a feature.
_OUTCOME_NAMES = ("known", "outcome", "verdict", "decision", "included", "relevant", "confirmed")
# Blank labels mean "not reviewed" only if at least this share of the non-positive rows is blank.
_LEAST_BLANK_SHARE = 0.01
_MOST_VALUES_COUNTED = 1000  # A column with more distinct values holds no labels.

ValueCounts = dict[str, Counter[str]]  # for each column, how often it holds each value


def is_label_name(name: str) -> bool:
    return cells.fold(name) in _USUAL_NAMES


def may_be_outcome(name: str, is_last: bool) -> bool:
    """Whether a column has a name such as `y` or `outcome`, or is a last one such as `is_fraud`."""
    words = cells.words_of(name)
    is_named = is_label_name(name) or words.removeprefix("is ") in _OUTCOME_NAMES
    return is_named or (is_last and words.startswith("is "))


def label_candidates(names: Sequence[str]) -> list[str]:
    """The columns that could hold labels, the likeliest first."""
    by_name = [name for name in names if is_label_name(name)]
    by_name.sort(key=lambda name: _USUAL_NAMES.index(cells.fold(name)))
    return list(dict.fromkeys([*by_name, *names[-1:], *names[:1]]))


def _count_values(schema: Schema, names: Sequence[str], rows: Batch) -> ValueCounts:
    rows = schema.align(rows)
    counts: ValueCounts = {}
    for name in filter(rows.has, names):
        codes, texts = rows.text_codes(name)
        sizes = np.bincount(codes)
        counts[name] = Counter()
        for code in np.argsort(-sizes, kind="stable")[:_MOST_VALUES_COUNTED]:
            counts[name][cells.to_key(texts[code])] += int(sizes[code])
    return counts


def count_labels(pile: Pile, schema: Schema, names: Sequence[str]) -> ValueCounts:
    """How often each of these columns holds each value, in the whole pile."""
    totals: ValueCounts = {}
    for part in pile.map(partial(_count_values, schema, names), "reading labels"):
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
