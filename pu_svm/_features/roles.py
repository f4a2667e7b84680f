"""The role of each column: as the user set it, or guessed from its name and values."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pu_svm._features import labels
from pu_svm._features.tokens import UNSPACED_SCRIPTS
from pu_svm._io import cells
from pu_svm._io.batch import Batch
from pu_svm._io.messages import quote, quote_some, warn
from pu_svm.exceptions import InputError

FEATURE_ROLES = ("feature", "category", "text")
ROLES = (*FEATURE_ROLES, "id", "group", "weight", "label", "ignored")

_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|identifier|accession|pmid|doi|isbn|sku)|id .*"
    r"|index|idx|key|row|no|nr|unnamed 0|index level 0"
)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp|created|updated|modified)( .*)?|.* at")
_TEXT_NAME = re.compile(r"(.* )?(text|title|abstract|description|message|body|comment|notes?)")
# With these names, whole numbers are ids if they all differ: "copy number" can be a feature.
_NUMBERED_NAME = re.compile(r".* (no|nr|num|number|code|ref)|.*(?<![ab])id")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_PLAIN_NUMBER = re.compile(r"(?i)[-+]?(\d++\.?\d*+|\.\d++|inf(inity)?)(e[-+]?\d+)?")
_FRACTION = re.compile(r"[.,]\d*[1-9]")
_MOST_CELLS_JUDGED = 2000
_MOST_CODES = 20


@dataclass
class Column:
    name: str
    role: str
    reason: str = ""  # for display: why it has the role, where that is not plain
    unit: str = ""
    codes: bool = False  # a feature of a few whole numbers, which may be a category
    basis: str = "values"  # what set the role: "given" by the user, the "name" or the "values"


def names_with(columns: Sequence[Column], *roles: str) -> list[str]:
    return [column.name for column in columns if column.role in roles]


def name_with(columns: Sequence[Column], role: str) -> str | None:
    return next(iter(names_with(columns, role)), None)


def _words_of(name: str) -> str:
    """`customerID` and `customer_id` alike give "customer id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(_words_of(name)) is not None


def is_group_name(name: str) -> bool:
    return _words_of(name) in ("group id", "groups")


def _sample_cells(chunks: Sequence[Batch], name: str, most: int = _MOST_CELLS_JUDGED) -> list[str]:
    """Cells that are not missing, from all over the table."""
    step = max(sum(map(len, chunks)) // most, 1)
    sample = (cell for rows in chunks for cell in rows.column(name)[::step].tolist())
    texts = (cell if isinstance(cell, str) else cells.number_to_text(cell) for cell in sample)
    present = [text for text in texts if not cells.is_missing(text)]
    return present if present or step == 1 else _sample_cells(chunks, name, most * 50)


def _usual_unit(sample: list[str]) -> tuple[str, list[str]]:
    """The most common unit among the numbers, and the cells that are not numbers of that unit."""
    if all(map(_PLAIN_NUMBER.fullmatch, sample)):
        return "", []
    numbers = {cell: cells.split_number(cell) for cell in set(sample)}
    units = Counter(number[1] for cell in sample if (number := numbers[cell]))
    unit, count = next(((u, n) for u, n in units.most_common() if u), ("", 0))
    # A few cells such as "12 approx" are mistakes, and so are not the column's unit.
    if unit.isalpha() and 2 * count < units.total():
        unit = ""
    return unit, [c for c in sample if not (number := numbers[c]) or number[1] not in ("", unit)]


def _is_serial(chunks: Sequence[Batch], name: str, is_first: bool) -> bool:
    """Whether whole numbers number the rows, rather than measure something."""
    by_file: dict[int, list[np.ndarray]] = {}
    for rows in chunks:
        by_file.setdefault(rows.file_index, []).append(numbers := rows.numbers(name))
        if len(np.unique(numbers)) < len(numbers):
            return False
    runs = [np.concatenate(parts) for parts in by_file.values()]
    longest = max(runs, key=len)
    if len(longest) < 10 or any(len(np.unique(run)) < len(run) for run in runs):
        return False
    rising = all((np.diff(run) > 0).all() for run in runs)
    everything = np.unique(np.concatenate(runs))
    # A sample leaves gaps between the numbers, but so many measurements would have had ties.
    crowded = np.ptp(everything) < max(1.1 * len(everything), len(longest) ** 2 / 12)
    return bool((rising and is_first) or crowded or _NUMBERED_NAME.fullmatch(_words_of(name)))


def _guess_number_role(
    chunks: Sequence[Batch], name: str, sample: list[str], unit: str, is_first: bool
) -> Column:
    if _DATE_NAME.fullmatch(_words_of(name)):
        numbers = filter(None, map(cells.split_number, sample))
        if all(abs(value) > 10_000 for value, _ in numbers):
            return Column(name, "ignored", "dates")
    if unit or not all(cells.to_key(cell).removeprefix("-").isdecimal() for cell in set(sample)):
        return Column(name, "feature", unit=unit)
    distinct = set(map(cells.to_key, set(sample)))
    if all(map(_COMPACT_DATE.fullmatch, distinct)):
        return Column(name, "ignored", "dates")
    if _is_serial(chunks, name, is_first):
        return Column(name, "id", "numbers the rows")
    codes = 2 < len(distinct) <= min(_MOST_CODES, len(sample) / 3)
    return Column(name, "feature", codes=codes)


def _guess_word_role(name: str, sample: list[str], alone: bool) -> Column:
    n_distinct = len(set(sample))
    varied = n_distinct > min(len(sample) / 2, 50)
    n_words = sum(len(c.split()) + len(UNSPACED_SCRIPTS.findall(c)) / 2 for c in sample)
    if alone or (varied and (n_words >= 3 * len(sample) or _TEXT_NAME.fullmatch(_words_of(name)))):
        return Column(name, "text")
    if len(sample) >= 10 and n_distinct > 0.7 * len(sample):
        return Column(name, "id", "nearly every value differs")
    return Column(name, "category")


def _guess_role(chunks: Sequence[Batch], name: str, names: Sequence[str]) -> Column:
    words = _words_of(name)
    if chunks[0].format == "text":
        return Column(name, "text")
    if words in ("sample weight", "row weight"):
        return Column(name, "weight", "by its name", basis="name")
    if is_group_name(name):
        return Column(name, "group", "by its name", basis="name")
    if not (sample := _sample_cells(chunks, name)):
        return Column(name, "ignored", "empty")
    unit, others = _usual_unit(sample)
    is_measured = not others and _FRACTION.search(" ".join(sample))
    if is_id_name(name) and not is_measured:
        largest = max(chunks, key=len).texts(name)
        if len(set(largest)) > 0.9 * len(largest):
            return Column(name, "id", "by its name", basis="name")
        return Column(name, "ignored", "an id that repeats: if its rows are alike, use --group")
    if chunks[0].matrix is not None:
        return Column(name, "ignored")
    if all(rows.kind(name) == "boolean" or not any(rows.text_codes(name)[1]) for rows in chunks):
        return Column(name, "feature")
    if others and 2 * sum(map(cells.is_date, sample[:200])) > len(sample[:200]):
        return Column(name, "ignored", "dates")
    # A scale such as 1, 2, "3+" is a category; a stray word among numbers is a mistake.
    is_scale = len(set(sample)) <= _MOST_CODES and len(others) >= max(3, len(sample) / 50)
    if 2 * len(others) < len(sample) and not is_scale:
        return _guess_number_role(chunks, name, sample, unit, name == names[0])
    return _guess_word_role(name, sample, alone=len(names) == 1)


def _given_role(chunks: Sequence[Batch], name: str, role: str) -> Column:
    sample = _sample_cells(chunks, name) if role == "feature" else []
    is_date = 2 * sum(map(cells.is_date, sample)) > len(sample)
    return Column(name, role, unit=cells.DATE if is_date else _usual_unit(sample)[0], basis="given")


def _leftover_label_reason(chunks: Sequence[Batch], name: str, labeled: np.ndarray) -> str | None:
    """Why a column looks like labels left in the files, which would give the answer away."""
    if cells.fold(name) in labels.LABEL_NAMES:
        return "labels inside the files are not used"
    keys = np.concatenate([rows.keys(name) for rows in chunks])
    of_positives, of_others = set(keys[labeled]), set(keys[~labeled])
    constant = (
        len(of_positives) == 1
        and len(of_others) <= 30
        and of_others != of_positives
        # A feature that is nearly always zero can be so in every positive row by chance.
        and np.mean([key in of_positives for key in keys[~labeled]]) < 0.9
    )
    if not constant or (labeled.sum() < 10 and of_positives & of_others):
        few_values = len(of_others) <= 30 and labeled.sum() >= 10 * len(of_positives)
        if few_values and np.mean([key not in of_positives for key in keys[~labeled]]) > 0.3:
            warn(
                f"column {quote(name)} is used, but it alone rules out many unlabeled rows; if it"
                " holds their true class, leave it out with --ignore"
            )
        return None
    warn(
        f"column {quote(name)} is {quote_some(of_positives)} in every positive row, so it was taken"
        " for labels and not used; --feature or --categorical would keep it"
    )
    return "the same in every positive row"


def assign_roles(
    chunks: Sequence[Batch], names: Sequence[str], given: Mapping[str, str], labeled: np.ndarray
) -> list[Column]:
    """A role for each of `names`. `given` maps names to the roles that the user set."""
    has_label = "label" in given.values()
    is_table = chunks[0].matrix is None
    suspects = [] if is_table and len(names) == 1 else labels.label_candidates(names)
    columns = []
    lacked: dict[str, list[str]] = {}
    for name in names:
        lacking = next((rows.file for rows in chunks if not rows.has(name)), None)
        by_name = cells.fold(name) in (*labels.LABEL_NAMES, *labels.SHORT_LABEL_NAMES)
        if name in given:
            if lacking and given[name] not in ("ignored", "label"):
                raise InputError(f"{lacking}: has no column {quote(name)}")
            column = _given_role(chunks, name, given[name])
        elif lacking:
            if not (by_name or name == "__index_level_0__") and is_table:
                lacked.setdefault(lacking, []).append(name)
            column = Column(name, "ignored", f"not in {lacking}")
        elif (
            name in suspects
            and (by_name or not has_label)
            and (reason := _leftover_label_reason(chunks, name, labeled))
        ):
            role = ("ignored", "may hold labels") if has_label else ("label", reason)
            column = Column(name, *role)
        else:
            column = _guess_role(chunks, name, names)
        columns.append(column)

    for file, absent in lacked.items():
        warn(f"{file} lacks {quote_some(absent)}, so no row's value there is used")
    if is_table and not names_with(columns, *FEATURE_ROLES):
        roles = "; ".join(
            f"{c.name} is {c.role} ({c.reason})".removesuffix(" ()") for c in columns[:8]
        )
        raise InputError(f"no column is left to learn from: {roles}. See --feature and --text")

    for role in ("id", "group", "weight", "label"):
        rivals = [column for column in columns if column.role == role]
        rivals.sort(key=lambda column: ("given", "name", "values").index(column.basis))
        for column in rivals[1:]:
            column.role, column.reason = "ignored", f"like the {role}: {column.reason}"
    return columns
