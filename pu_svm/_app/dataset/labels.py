"""Which column holds the labels, and which of its values mark the positives."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._base.messages import count_of, quote, quote_some, warn
from pu_svm.exceptions import InputError

LABEL_NAMES = (
    "label", "labels", "labeled", "labelled", "is_labeled", "is_positive", "positive", "presence",
    "class", "target", "truth", "true_label", "y_true",
)  # fmt: skip
# These are as often coordinates, so they count only if they hold two values.
SHORT_LABEL_NAMES = ("s", "y")
YES_WORDS = frozenset(
    {"1", "yes", "y", "true", "t", "x", "+", "p", "pos", "positive", "labeled", "labelled"}
    | {"present", "presence", "confirmed", "ja", "wahr", "oui", "vrai", "\u2713", "\u2714"}
    | {"include", "included", "relevant", "accept", "accepted"}
)
NO_WORDS = frozenset(
    {"0", "-1", "no", "n", "false", "f", "neg", "negative", "absent", "absence", "rejected"}
    | {"nein", "falsch", "non", "faux", "\u2717", "\u2718"}
    | {"exclude", "excluded", "irrelevant", "not relevant", "reject"}
)
_UNLABELED = frozenset({"u", "unlabeled", "unlabelled", "unknown", "background"})
DASHES = ("-", "\u2212", "\u2013")
# Blank labels mean "not reviewed" only if at least this share of the non-positive rows is blank.
_LEAST_BLANK_SHARE = 0.01
_MOST_VALUES = 1000

ValueCounts = dict[str, Counter[str]]


def is_unmarked(key: str) -> bool:
    return key in _UNLABELED or cells.is_missing(key)


def is_label_name(name: str) -> bool:
    return cells.fold(name) in (*LABEL_NAMES, *SHORT_LABEL_NAMES)


def label_candidates(names: Sequence[str]) -> list[str]:
    """The columns that could hold labels, the likeliest first."""
    usual = (*LABEL_NAMES, *SHORT_LABEL_NAMES)
    found = [(folded, name) for name in names if (folded := cells.fold(name)) in usual]
    by_name = [name for word in usual for folded, name in found if folded == word]
    return list(dict.fromkeys([*by_name, *names[-1:], *names[:1]]))


def count_values(rows: Batch, names: Sequence[str]) -> ValueCounts:
    counts = {}
    for name in filter(rows.has, names):
        codes, texts = rows.text_codes(name)
        sizes, counts[name] = np.bincount(codes), Counter[str]()
        for code in np.argsort(-sizes, kind="stable")[:_MOST_VALUES]:
            counts[name][cells.to_key(texts[code])] += int(sizes[code])
    return counts


def add_counts(total: ValueCounts, counts: ValueCounts) -> None:
    for name, count in counts.items():
        if len(total.setdefault(name, Counter())) < _MOST_VALUES:
            total[name].update(count)


def _is_two_valued(values: Collection[str]) -> bool:
    marked = [key for key in values if not is_unmarked(key)]
    return 0 < len(marked) <= 2 or all(key in YES_WORDS or key in NO_WORDS for key in marked)


def guess_label_column(counts: ValueCounts, wanted: Sequence[str]) -> str | None:
    """The label column, by the values of the candidates and any positive values asked for.

    It is None if no candidate fits, or if several do.
    """
    keys = {cells.to_key(value) for value in wanted}
    fitting = [
        name
        for name, values in counts.items()
        if (keys <= values.keys() if keys else _is_two_valued(values) and len(values) > 1)
    ]
    fitting = [name for name in fitting if _is_two_valued(counts[name])] or fitting
    if len(fitting) == 1 or (fitting and cells.fold(fitting[0]) in SHORT_LABEL_NAMES):
        return fitting[0]
    return None


def positive_values(column: str, values: Counter[str], wanted: Sequence[str]) -> list[str]:
    """The values of a label column that mean "positive"."""
    seen = quote_some(key for key, _ in values.most_common())
    if wanted:
        keys = [cells.to_key(value) for value in wanted]
        if absent := [key for key in keys if key not in values]:
            raise InputError(
                f"no row has {quote_some(absent)} in {quote(column)}, which holds {seen}"
            )
        return keys
    marked = [key for key in values if not is_unmarked(key)]
    if all(key in NO_WORDS for key in marked):
        raise InputError(f"no row is marked positive in column {quote(column)}, which holds {seen}")
    if all(key in YES_WORDS or key in NO_WORDS for key in marked):
        yeses = [key for key in marked if key in YES_WORDS]
        if "x" in yeses and len(yeses) > 1 and not any(key in NO_WORDS for key in marked):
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
    is_three_states = len(others) == 2 and len(positive) == 1
    if is_three_states and unlabeled and not noes:
        noes = [key for key in others if key not in blanks]
    if is_three_states and (len(noes), len(blanks)) in ((2, 0), (1, 0), (0, 1)):
        likeliest = (blanks or [max(others, key=lambda key: (key not in noes, values[key]))])[0]
        warn(
            f"column {quote(column)} has three values, and {quote_some(others)} were both read as"
            f" unlabeled. If one marks rejected rows, name the other: --unlabeled-label"
            f" {quote(likeliest)}"
        )
    n_rejected, n_blank = (sum(values[key] for key in keys) for keys in (noes, blanks))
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


def has_value(rows: Batch, column: str, values: Collection[str]) -> np.ndarray:
    codes, keys = rows.key_codes(column)
    return np.array([key in values for key in keys], bool)[codes]
