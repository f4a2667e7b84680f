"""The keys that name rows with no id on a ranked list, so that a pile may be sorted afterwards.

A key is 60 bits of a hash of the row's cells. Each filled cell is hashed with its column's name,
and the hashes are added, so neither the order of the columns nor an empty one counts. A cell is
hashed by its value, however a format spells it. Saved lists rely on this hash, so it must not
change.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.fingerprints import hash_texts, mix
from pu_svm._app.dataset.hints import UNNAMED_INDEX
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.references import OWN_FIELDS
from pu_svm._base.types import Floats
from pu_svm._base.words import BOOLEANS, MISSING

# With consonants alone, no spreadsheet takes a key for a number or a date.
_FIRST_LETTER = "k"
_LETTERS = "bcdfghjmnpqstvxz"
_LETTERS_OF_BYTE = np.array([first + second for first in _LETTERS for second in _LETTERS], "S2")
_KEY_LENGTH = 16
_KEY = re.compile(f"{_FIRST_LETTER}[{_LETTERS}]{{8,}}")  # A key that lost some letters is one too.

# Formats keep different numbers of digits, so only those of a 32-bit float count. A number in this
# range, such as a time in seconds, keeps all the digits before its point.
_BITS_DROPPED = 29
_LONG_WHOLE = (2.0**24, 2.0**53)
_BLANK = np.uint64(1)  # No rounded number has these bits.

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# Its groups leave out a fraction of zeros, the zone of UTC, and the colon in any other zone.
_MOMENT = (
    r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0*|(\.\d*[1-9])0*)?"
    r"(?:Z|\+00:?00|([-+]\d\d):?(\d\d))?$"
)


def is_list_key(text: str) -> bool:
    return _KEY.fullmatch(text) is not None


def key_columns(names: Sequence[str], label: str | None) -> list[str]:
    """The columns that keys are made from. Labels change, and so does an index with no name."""
    others = {label, OWN_FIELDS}
    if "column2" not in names:
        others.add("column1")  # This is the blank header that pandas and R write above an index.
    return [name for name in names if name not in others and not UNNAMED_INDEX.fullmatch(name)]


def need_keys(chunks: Iterable[Batch], names: Sequence[str], id_column: str | None) -> bool:
    """Whether some row has no id that would last. `names` are the `key_columns`."""
    if id_column is None or id_column not in names:
        return True
    has_ids = (rows.has(id_column) and "" not in rows.ids(id_column) for rows in chunks)
    return not all(has_ids)


def row_hashes(rows: Batch, names: Sequence[str]) -> np.ndarray:
    """The hash of each row's cells in the columns `names`, or of its row of the matrix."""
    if rows.matrix is not None:
        matrix = rows.matrix
        terms = mix(_number_codes(matrix.data), matrix.indices)
        terms[matrix.data == 0] = 0
        sums = np.append(np.uint64(0), terms.cumsum(dtype=np.uint64))
        return mix(np.diff(sums[matrix.indptr]))
    rows = replace(rows, missing=())  # A key does not depend on the options of a run.
    names = [name for name in names if name in rows.columns]
    # Any column could be read as text. Those of plain numbers are read far faster as one block.
    _, is_plain = rows.take(slice(1)).plain_numbers(names)
    likely = np.flatnonzero(is_plain)
    values, is_plain[likely] = rows.plain_numbers([names[column] for column in likely])
    codes = np.empty((len(rows), len(names)), np.uint64, order="F")
    codes[:, likely] = _number_codes(values)
    for column in np.flatnonzero(~is_plain):
        places, texts = rows.text_codes(names[column])
        codes[:, column] = _text_codes(texts, rows.decimal)[places]
    folded = list(map(cells.fold, names))
    terms = mix(codes, hash_texts(folded if len(set(folded)) == len(names) else names))
    terms[codes == _BLANK] = 0
    return mix(terms.sum(axis=1))


def spelled(hashes: np.ndarray) -> pa.Array:
    """The keys that stand for some `row_hashes`."""
    letters = _LETTERS_OF_BYTE[hashes.astype(">u8").view(np.uint8)].view(np.uint8)
    letters[::_KEY_LENGTH] = ord(_FIRST_LETTER)
    starts = np.arange(len(hashes) + 1, dtype=np.int64) * _KEY_LENGTH
    return pa.LargeStringArray.from_buffers(len(hashes), *map(pa.py_buffer, (starts, letters)))


def _number_codes(values: Floats) -> np.ndarray:
    """The bits of each number, once it is rounded. Both zeros are alike, and NaN is `_BLANK`."""
    codes = (values + 0.0).view(np.uint64)
    codes += np.uint64(1 << (_BITS_DROPPED - 1))
    codes &= ~np.uint64((1 << _BITS_DROPPED) - 1)
    sizes = np.abs(values)
    is_long = (sizes > _LONG_WHOLE[0]) & (sizes < _LONG_WHOLE[1])
    codes[is_long] = np.rint(values[is_long]).view(np.uint64)
    codes[np.isnan(values)] = _BLANK
    return codes


def _text_codes(distinct: list[str], decimal: str | None) -> np.ndarray:
    """Text that stands for a number, a flag or a gap has the code of that."""
    texts = pa.array(distinct, pa.large_string())
    lower = pc.ascii_lower(texts)
    if decimal == ",":
        lower = pc.replace_substring(lower, ",", ".")
    for word, digit in BOOLEANS.items():
        lower = pc.if_else(pc.equal(lower, word), digit, lower)
    is_number = pc.match_substring_regex(lower, _NUMBER)
    numbers = pc.if_else(is_number, lower, None).cast("float64").to_numpy(zero_copy_only=False)
    is_text = pc.invert(pc.or_(is_number, pc.is_in(lower, pa.array(MISSING, lower.type))))

    texts = pc.replace_substring_regex(texts.filter(is_text), _MOMENT, r"\1 \2\3\4\5")
    for idle in (" 00:00:00", "\r"):
        texts = pc.replace_substring(texts, idle, "")
    codes = _number_codes(numbers)
    codes[is_text.to_numpy(zero_copy_only=False)] = hash_texts(texts.to_pylist())
    return codes
