"""What a column's name and cells suggest about its role."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._io import cells
from pu_svm._io.batch import Batch
from pu_svm._io.cells import UNSPACED_SCRIPTS

_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|identifier|accession|pmid|doi|isbn|sku)|id .*"
    r"|index|idx|key|row|no|nr|unnamed 0( \d+)*|(index )?level 0"
)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp|created|updated|modified)( .*)?|.* at")
_TEXT_NAME = re.compile(r"(.* )?(text|title|abstract|description|message|body|comment|notes?)")
# With these names, whole numbers are ids if they all differ: "copy number" can be a feature.
_NUMBERED_NAME = re.compile(r".* (no|nr|num|number|code|ref)|.*(?<![ab])id")
_AUTHOR_NAME = re.compile(r"(first |book |group )?authors?( s| (full )?names?| address(es)?)?")
_PUBLICATION_FIELD = re.compile(
    r"\b(editors?|address(es)?|affiliations?|publi\w+|journal|source|conference|is[sb]ns?|volume"
    r"|issue|pages?|urls?|link|copyright|funding|references|cited|citing|citations?)\b"
)
_FEWEST_PUBLICATION_FIELDS = 5  # in a table that a literature database exported
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_PLAIN_NUMBER = re.compile(r"(?i)[-+]?(\d++\.?\d*+|\.\d++|inf(inity)?)(e[-+]?\d+)?")
_FRACTION = re.compile(r"[.,]\d*[1-9]")
_MOST_ROWS_JUDGED = 2000
_MOST_DATES_JUDGED = 200
_LEAST_DISTINCT_IDS = 0.9  # as a share of the filled cells


def words_of(name: str) -> str:
    """`customerID` and `customer_id` alike give "customer id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(words_of(name)) is not None


def is_group_name(name: str) -> bool:
    return words_of(name) in ("group id", "groups")


def describes_publication(name: str, names: Sequence[str]) -> bool:
    """Whether, in a table of papers, a column says who published one and where."""
    words = words_of(name)
    is_author = _AUTHOR_NAME.fullmatch(words) is not None
    if not is_author and (not _PUBLICATION_FIELD.search(words) or is_id_name(name)):
        return False
    others = [*map(words_of, names)]
    n_fields = sum(_PUBLICATION_FIELD.search(other) is not None for other in others)
    are_papers = not {"abstract", "abstract note"}.isdisjoint(others) and any(
        other.endswith("title") for other in others
    )
    return are_papers and (is_author or n_fields >= _FEWEST_PUBLICATION_FIELDS)


def sample_rows(chunks: Sequence[Batch]) -> list[Batch]:
    """Rows from all over the table: the same ones, however it is cut into chunks."""
    ends = np.cumsum([len(rows) for rows in chunks])
    step = max(ends[-1] // _MOST_ROWS_JUDGED, 1)
    starts = (len(rows) - end for rows, end in zip(chunks, ends, strict=True))
    return [rows.take(slice(s % step, None, step)) for rows, s in zip(chunks, starts, strict=True)]


def _filled(texts: pa.Array) -> pa.Array:
    return texts.filter(pc.not_equal(texts, ""))


def filled_cells(chunks: Sequence[Batch], sample: Sequence[Batch], name: str) -> list[str]:
    """The sample's cells that are not missing; if it has none, some of the chunks'."""
    for batches in sample, chunks:
        texts = (text for rows in batches for text in _filled(rows.text_array(name)).to_pylist())
        filled = (text for text in texts if not cells.is_missing(text))
        if found := list(islice(filled, 2 * _MOST_ROWS_JUDGED)):
            break
    return found


def usual_unit(sample: list[str]) -> tuple[str, list[str]]:
    """The most common unit among the numbers, and the cells that are not numbers of that unit."""
    if all(map(_PLAIN_NUMBER.fullmatch, set(sample))):
        return "", []
    numbers = {cell: cells.split_number(cell) for cell in set(sample)}
    units = Counter(number[1] for cell in sample if (number := numbers[cell]))
    unit, count = next(((u, n) for u, n in units.most_common() if u), ("", 0))
    # A few cells such as "12 approx" are mistakes, and so are not the column's unit.
    if unit.isalpha() and 2 * count < units.total():
        unit = ""
    return unit, [c for c in sample if not (number := numbers[c]) or number[1] not in ("", unit)]


def is_serial(chunks: Sequence[Batch], name: str, is_first: bool) -> bool:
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
    return bool((rising and is_first) or crowded or _NUMBERED_NAME.fullmatch(words_of(name)))


def are_distinct(chunks: Sequence[Batch], name: str) -> bool:
    """Whether the cells that are filled nearly all differ, as ids do."""
    ids = _filled(max(chunks, key=len).id_array(name))
    return pc.count_distinct(ids).as_py() >= _LEAST_DISTINCT_IDS * len(ids)


def have_fractions(sample: list[str]) -> bool:
    return _FRACTION.search(" ".join(sample)) is not None


def are_dates(sample: list[str]) -> bool:
    judged = sample[:_MOST_DATES_JUDGED]
    return 2 * sum(map(cells.is_date, judged)) > len(judged)


def are_numeric_dates(name: str, sample: list[str]) -> bool:
    """Timestamps or serial days under a date's name, or dates such as 20240131."""
    numbers = filter(None, map(cells.split_number, sample))
    if _DATE_NAME.fullmatch(words_of(name)) and all(abs(value) > 10_000 for value, _ in numbers):
        return True
    return all(_COMPACT_DATE.fullmatch(cells.to_key(cell)) for cell in sample)


def are_phrases(name: str, sample: list[str]) -> bool:
    if len(set(sample)) <= min(len(sample) / 2, 50):
        return False
    starts = (cell[:200] for cell in sample)
    n_words = sum(len(s.split()) + len(UNSPACED_SCRIPTS.findall(s)) / 2 for s in starts)
    return n_words >= 3 * len(sample) or _TEXT_NAME.fullmatch(words_of(name)) is not None
