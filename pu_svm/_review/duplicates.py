"""Rows that are the same record: exact copies, and references that two searches returned."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pu_svm._io import cells, columns
from pu_svm._io.batch import Batch
from pu_svm._workflow.hashing import mix

NO_KEY = -1
_YEAR_NAMES = ("year", "publication year", "publication_year", "pubyear")
_PMID_NAMES = ("pmid", "pubmed id", "pubmed_id", "pubmedid")
# A table of people may have a title and a year too, and one of proteins may cite a DOI.
_REFERENCE_NAMES = ("abstract", "doi", "authors", "journal", *_PMID_NAMES)


def _first_match(pattern: str) -> Callable[[str], str]:
    return lambda text: match[0] if (match := re.search(pattern, text.lower())) else ""


def _letters(title: str) -> str:
    return re.sub(r"[\W_]+", "", cells.fold(title))


def _keys(rows: Batch, names: Sequence[str], clean: Callable[[str], str]) -> np.ndarray:
    """A code for each row, from the first of `names` that is a column."""
    if (name := next(filter(rows.has, names), None)) is None:
        return np.full(len(rows), NO_KEY)
    codes, texts = rows.text_codes(name)
    known = {"": NO_KEY}
    return np.array([known.setdefault(clean(text), len(known)) for text in texts])[codes]


def _both(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.unique(first * (second.max() + 2) + second + 1, return_inverse=True)[1]


def _reference_keys(rows: Batch, has_only_text: bool) -> Iterator[np.ndarray]:
    if not rows.has("title") or not (has_only_text or any(map(rows.has, _REFERENCE_NAMES))):
        return
    doi = _keys(rows, ["doi"], _first_match(r"10\.\d+/\S*[^\s.,;]"))
    pmid = _keys(rows, _PMID_NAMES, _first_match(r"[1-9]\d*"))
    title = _keys(rows, ["title"], lambda text: "" if cells.is_missing(text) else _letters(text))
    year = _keys(rows, _YEAR_NAMES, _first_match(r"\d{4}"))
    yield from (doi, pmid)
    key = _both(title, year)
    for identifier in (doi, pmid):
        # Two "Editorial"s of one year are told apart by their identifiers.
        pairs = np.unique(np.column_stack([key, identifier])[identifier != NO_KEY], axis=0)
        contested = np.bincount(pairs[:, 0], minlength=key.max() + 1)[key] > 1
        key = _both(key, np.where(contested, identifier, NO_KEY))
    yield np.where((title == NO_KEY) | (year == NO_KEY), NO_KEY, key)


def _copy_keys(rows: Batch, fingerprints: np.ndarray, left_out: Sequence[str]) -> np.ndarray:
    """Rows share a key if their features do, and all their other columns too."""
    hashes = fingerprints
    for name in rows.columns:
        if name not in left_out:
            hashes = mix(hashes, rows.text_codes(name)[0])
    return np.unique(hashes, return_inverse=True)[1]


def _occurrences(keys: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows have its key."""
    order = np.argsort(keys, kind="stable")
    return (np.arange(len(keys)) - keys[order].searchsorted(keys[order]))[order.argsort()]


def _turns(keys: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """Where a review holds rows that are equal by chance, each matches one new row at most."""
    turns = np.zeros(len(keys), int)
    turns[~is_new] = _occurrences(keys[~is_new])
    if turns.any():
        turns[is_new] = _occurrences(keys[is_new])
    return turns


def _id_keys(rows: Batch, name: str, fingerprints: np.ndarray) -> Iterator[np.ndarray]:
    """Rows that share an id are one, unless most such rows differ: then the ids only count rows."""
    ids = rows.id_array(name)
    codes, texts = columns.to_codes(ids)
    keys = np.where(np.array(texts, object)[codes] == "", NO_KEY, codes)
    firsts = _firsts(keys)
    repeats = firsts != np.arange(len(rows))
    if 2 * (fingerprints == fingerprints[firsts])[repeats].sum() > repeats.sum():
        yield keys


def _firsts(keys: np.ndarray) -> np.ndarray:
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    return np.where(keys == NO_KEY, np.arange(len(keys)), firsts[codes])


def first_of_each_record(
    rows: Batch,
    fingerprints: np.ndarray,
    features: Sequence[str],
    id_column: str | None,
    has_only_text: bool,
    is_new: np.ndarray,
    copy_sets: np.ndarray | None,
) -> np.ndarray:
    """For each row, the position of the first row that is the same record.

    `fingerprints` are hashes of the columns `features`, or of a matrix. Equal rows in different
    `copy_sets` are equal by chance, and stay apart.
    """
    equal = _copy_keys(rows, fingerprints, features)
    keys = [_both(equal, _turns(equal, is_new) if copy_sets is None else copy_sets)]
    keys += _reference_keys(rows, has_only_text)
    if id_column is not None:
        keys += _id_keys(rows, id_column, fingerprints)
    size = len(fingerprints)
    ends = np.concatenate([_firsts(key) for key in keys])
    links = (np.ones(len(ends), bool), (np.tile(np.arange(size), len(keys)), ends))
    return _firsts(connected_components(sparse.csr_matrix(links, (size, size)), False)[1])
