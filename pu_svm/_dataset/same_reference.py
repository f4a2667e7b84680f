"""One paper as several searches returned it: by its DOI, its PMID, or its title and year."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pu_svm._dataset.hashing import hash_texts, mix
from pu_svm._dataset.roles import Column, names_with
from pu_svm._io import cells
from pu_svm._io.batch import Batch
from pu_svm._io.references import column_for

NO_KEY = 0
# A table of people may have a title and a year too, and one of proteins may cite a DOI.
_SIGNS = ("abstract", "doi", "pmid", "authors", "journal")
_GENERIC_TITLE = re.compile(r"\W*[^\W\d]+(\W+[^\W\d]+)?\W*")  # as "Editorial" or "[Not available]"
_LETTERS_OF_ABSTRACT = 60
# Tools may differ over a paper's title or abstract, but more versions are different papers, such
# as those of one conference supplement.
_MOST_VERSIONS = 2


def holds_references(rows: Batch, columns: Sequence[Column]) -> bool:
    is_only_text = len(names_with(columns, "feature", "category")) <= 1  # but for the year
    has_sign = any(column_for(field, rows.columns) for field in _SIGNS)
    return bool(column_for("title", rows.columns)) and (is_only_text or has_sign)


def _first_match(pattern: str) -> Callable[[str], str]:
    return lambda text: match[0] if (match := re.search(pattern, text.lower())) else ""


def _letters(text: str) -> str:
    return "" if cells.is_missing(text) else re.sub(r"[\W_]+", "", cells.fold(text))


def _hashes(rows: Batch, field: str, clean: Callable[[str], str]) -> np.ndarray:
    if (name := column_for(field, rows.columns)) is None:
        return np.zeros(len(rows), np.uint64)
    codes, texts = rows.text_codes(name)
    cleaned = list(map(clean, texts))
    return (hash_texts(cleaned) * np.array(list(map(bool, cleaned)), bool))[codes]


def signatures(rows: Batch) -> np.ndarray:
    """For each row, hashes of the fields that tell papers apart. A blank field is NO_KEY."""
    fields = [
        ("doi", _first_match(r"10\.\d+/\S*[^\s.,;]")),
        ("pmid", _first_match(r"(?<![-\d.])[1-9]\d*")),
        ("title", _letters),
        ("title", lambda text: "generic" * bool(_GENERIC_TITLE.fullmatch(text))),
        ("year", _first_match(r"\d{4}")),
        (
            "abstract",
            lambda text: _letters(text[: 2 * _LETTERS_OF_ABSTRACT])[:_LETTERS_OF_ABSTRACT],
        ),
    ]
    return np.column_stack([_hashes(rows, *field) for field in fields])


def _split(keys: np.ndarray, field: np.ndarray, most: int | np.ndarray) -> np.ndarray:
    """Rows that share a key are told apart by `field`, if it has over `most` values among them."""
    codes, both = np.unique(keys, return_inverse=True)[1], mix(keys, field)
    filled = np.flatnonzero(field != NO_KEY)
    distinct = filled[np.unique(both[filled], return_index=True)[1]]
    n_values = np.bincount(codes[distinct], minlength=len(keys))[codes]
    return np.where((n_values > most) & (keys != NO_KEY), both, keys)


def reference_keys(signatures: np.ndarray) -> Iterator[np.ndarray]:
    doi, pmid, title, is_generic, year, abstract = signatures.T
    yield from (_split(identifier, title, _MOST_VERSIONS) for identifier in (doi, pmid))
    keys = mix(title, year) * ((title != NO_KEY) & (year != NO_KEY))
    keys = _split(_split(keys, doi, 1), pmid, 1)
    yield _split(keys, abstract, np.where(is_generic, 1, _MOST_VERSIONS))


def _firsts(keys: np.ndarray) -> np.ndarray:
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    return np.where(keys == NO_KEY, np.arange(len(keys)), firsts[codes])


def first_linked(*keys: np.ndarray) -> np.ndarray:
    """For each row, the first row to which a chain of shared keys leads."""
    size = len(keys[0])
    ends = np.concatenate([_firsts(own) for own in keys])
    links = (np.ones(len(ends), bool), (np.tile(np.arange(size), len(keys)), ends))
    return _firsts(1 + connected_components(sparse.csr_matrix(links, (size, size)), False)[1])


def first_of_each_reference(*parts: np.ndarray) -> np.ndarray:
    """From the signatures of some rows, in parts: the first row that is the same paper."""
    return first_linked(*reference_keys(np.concatenate(parts)))
