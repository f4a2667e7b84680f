"""Which column holds the labels, and which of its values mark the positives."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from pu_svm._io import cells
from pu_svm._io.batch import Batch
from pu_svm._io.messages import quote, quote_some, warn
from pu_svm.exceptions import InputError

LABEL_NAMES = (
    "label", "labels", "labeled", "labelled", "is_labeled", "is_positive", "positive", "presence",
    "class", "target", "truth", "true_label", "y_true",
)  # fmt: skip
# These are as often coordinates, so they count only if they hold two values.
SHORT_LABEL_NAMES = ("s", "y")
YES = frozenset(
    {"1", "yes", "y", "true", "t", "x", "+", "p", "pos", "positive", "labeled", "labelled"}
    | {"present", "presence", "confirmed", "ja", "wahr", "oui", "vrai"}
)
NO = frozenset(
    {"0", "-1", "no", "n", "false", "f", "neg", "negative", "absent", "absence", "rejected"}
    | {"nein", "falsch", "non", "faux"}
)
_UNLABELED = frozenset({"u", "unlabeled", "unlabelled", "unknown", "background"})
_UNSURE = frozenset({"unsure", "maybe", "?"})
_CONFIRMED = YES | {"include", "included", "relevant", "accept", "accepted", "keep", "✓", "✔"}
_REJECTED = NO | {"exclude", "excluded", "irrelevant", "not relevant", "reject", "✗", "✘"}
_MOST_VALUES = 1000

ValueCounts = dict[str, Counter[str]]


def is_unmarked(key: str) -> bool:
    return key in _UNLABELED or cells.is_missing(key)


def label_candidates(names: Sequence[str]) -> list[str]:
    """The columns that could hold labels, the likeliest first."""
    usual = (*LABEL_NAMES, *SHORT_LABEL_NAMES)
    by_name = [name for word in usual for name in names if cells.fold(name) == word]
    return list(dict.fromkeys([*by_name, *names[-1:], *names[:1]]))


def count_values(rows: Batch, names: Sequence[str]) -> ValueCounts:
    counts = {name: Counter(rows.keys(name)) for name in names if rows.has(name)}
    return {name: Counter(dict(count.most_common(_MOST_VALUES))) for name, count in counts.items()}


def add_counts(total: ValueCounts, counts: ValueCounts) -> None:
    for name, count in counts.items():
        if len(total.setdefault(name, Counter())) < _MOST_VALUES:
            total[name].update(count)


def _is_two_valued(values: Collection[str]) -> bool:
    marked = [key for key in values if not is_unmarked(key)]
    return 0 < len(marked) <= 2 or all(key in YES or key in NO for key in marked)


def guess_label_column(counts: ValueCounts, wanted: Sequence[str]) -> str:
    """The label column, by the values of the candidates and any positive values asked for."""
    keys = {cells.to_key(value) for value in wanted}
    fitting = [
        name
        for name, values in counts.items()
        if (keys <= values.keys() if keys else _is_two_valued(values) and len(values) > 1)
    ]
    fitting = [name for name in fitting if _is_two_valued(counts[name])] or fitting
    if len(fitting) == 1 or (fitting and cells.fold(fitting[0]) in SHORT_LABEL_NAMES):
        return fitting[0]
    raise InputError(
        "cannot tell which column holds the labels; name it with --label, or give the rows as"
        " --positive FILE --unlabeled FILE"
    )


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
    if all(key in NO for key in marked):
        raise InputError(f"no row is marked positive in column {quote(column)}, which holds {seen}")
    if all(key in YES or key in NO for key in marked):
        return [key for key in marked if key in YES]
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


def is_positive(rows: Batch, column: str, values: Collection[str]) -> np.ndarray:
    codes, keys = rows.key_codes(column)
    return np.array([key in values for key in keys], bool)[codes]


class BadVerdict(InputError):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"the verdict {quote(key)} {cause}")
        self.key = key


def verdict_values(keys: Iterable[str]) -> dict[str, int | None]:
    """For the keys of a whole column: 1 for yes, -1 for no, 0 for unsure and None for blank."""
    values: dict[str, int | None] = dict.fromkeys(keys)
    for key in values:
        if key in _CONFIRMED or key in _REJECTED or key in _UNSURE:
            values[key] = (key in _CONFIRMED) - (key in _REJECTED)
        elif key in ("-", "\u2212", "\u2013") and "+" in values:  # else a dash is a blank
            values[key] = -1
        elif not (is_unmarked(key) or key in ("skip", "todo")):
            raise BadVerdict(key, "is not yes, no, unsure or blank")
    if "x" in values and sum(value == 1 for value in values.values()) > 1:
        raise BadVerdict("x", "could be a tick or a cross; write yes or no")
    if values.get("-", 0) is None and 1 in values.values() and -1 not in values.values():
        raise BadVerdict("-", "could mean no or not checked; write no, or leave it blank")
    return values
