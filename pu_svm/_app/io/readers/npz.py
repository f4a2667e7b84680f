"""NumPy archives: a matrix from `scipy.sparse.save_npz`, or `X` and vectors from `numpy.savez`."""

import math
import zipfile
from collections.abc import Callable, Iterator
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.columns import to_arrow
from pu_svm._app.io.limits import MAX_COLUMNS, chunk_size
from pu_svm._app.io.options import ReadOptions
from pu_svm._base.messages import quote, quote_some, warn
from pu_svm._base.source import Source
from pu_svm._svm.libsvm_text import index_matrix
from pu_svm.exceptions import InputError

RowReader = Callable[[int, int], np.ndarray | sparse.csr_matrix]  # the rows from start to stop

_SPARSE_PARTS = {
    "format", "shape", "data", "indices", "indptr", "row", "col", "coords", "_is_array",
}  # fmt: skip
_MOST_DEFLATE_GAINS = 1040  # The format cannot pack data tighter than this.
# Each row takes memory, though an empty one takes no room in a file in CSC or COO.
_MOST_ROWS_A_VALUE = 1000
_MOST_EMPTY_ROWS = 1_000_000
_DAMAGE = (
    ValueError, TokenError, zipfile.BadZipFile, LookupError, TypeError, RuntimeError, OverflowError,
    SyntaxError,
)  # fmt: skip


class _Member:
    """An array in the archive, read from the front a piece at a time."""

    def __init__(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> None:
        self._stream = archive.open(info)
        first_version = npy.read_magic(self._stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        self.shape, self._by_columns, self.dtype = read_header(self._stream)
        name = quote(info.filename)
        if self.dtype.hasobject:
            raise ValueError(f"{name} holds pickled objects; save it with a numeric or str dtype")
        n_bytes = math.prod(self.shape) * self.dtype.itemsize
        room = min(info.file_size, info.compress_size * _MOST_DEFLATE_GAINS)
        if n_bytes > room or min(self.shape, default=0) < 0 or not self.dtype.itemsize:
            raise ValueError(f"{name} is smaller than its shape says")

    def read(self, count: int) -> np.ndarray:
        if count < 0:
            raise ValueError("the rows of the sparse matrix are out of order")
        return np.frombuffer(self._stream.read(count * self.dtype.itemsize), self.dtype, count)

    def whole(self) -> np.ndarray:
        values = self.read(math.prod(self.shape))
        return values.reshape(self.shape, order="F" if self._by_columns else "C")

    def row_reader(self) -> RowReader:
        if self._by_columns:
            array = self.whole()
            return lambda start, stop: array[start:stop]
        width = self.shape[1]
        return lambda start, stop: self.read((stop - start) * width).reshape(stop - start, width)


def _sparse_reader(members: dict[str, _Member]) -> tuple[int, int, RowReader]:
    """The number of rows, the number of values, and a function that reads the next rows."""
    n_rows, width = map(int, members["shape"].whole())
    layout = members["format"].whole().astype(str).item()
    data = members["data"]
    if layout == "csr":
        if members["indptr"].shape != (n_rows + 1,):
            raise ValueError("the sparse matrix has another number of rows than its shape says")
        pointers = members["indptr"].read(1)

        def read_rows(start: int, stop: int) -> sparse.csr_matrix:
            nonlocal pointers
            pointers = np.append(pointers[-1:], members["indptr"].read(stop - start))
            size = int(pointers[-1]) - int(pointers[0])
            parts = data.read(size), members["indices"].read(size), pointers - pointers[0]
            matrix = sparse.csr_matrix(parts, shape=(stop - start, width), copy=True)
            matrix.check_format(full_check=True)
            return matrix

        return n_rows, data.shape[0], read_rows

    if n_rows > _MOST_ROWS_A_VALUE * data.shape[0] + _MOST_EMPTY_ROWS:
        raise ValueError(f"{n_rows:,} rows, nearly all empty; save the matrix as CSR")
    if layout == "csc":
        parts = data.whole(), members["indices"].whole(), members["indptr"].whole()
        matrix = sparse.csc_matrix(parts, shape=(n_rows, width), copy=True)
        matrix.check_format(full_check=True)
    elif layout == "coo":
        names = ["coords"] if "coords" in members else ["row", "col"]
        coordinates = tuple(np.vstack([members[name].whole() for name in names]))
        matrix = sparse.coo_matrix((data.whole(), coordinates), shape=(n_rows, width), copy=True)
    else:
        raise ValueError(f"a sparse matrix in {quote(layout)} layout; save it as CSR")
    matrix = matrix.tocsr()
    return n_rows, matrix.nnz, lambda start, stop: matrix[start:stop]


def _read_archive(source: Source, archive: zipfile.ZipFile) -> Iterator[Batch]:
    members = {
        info.filename.removesuffix(".npy"): _Member(archive, info) for info in archive.infolist()
    }
    if {"format", "shape", "data"} <= members.keys():
        used = _SPARSE_PARTS
        values = members["data"]
        n_rows, n_cells, read_rows = _sparse_reader(members)
    else:
        matrices = [name for name, member in members.items() if len(member.shape) == 2]
        matrices = [name for name in matrices if name in ("X", "x")] or matrices
        if len(matrices) != 1:
            raise ValueError(f"expected one 2-D array, or one named X; found {quote_some(members)}")
        used = set(matrices)
        values = members[matrices[0]]
        if not 0 < values.shape[1] <= MAX_COLUMNS:
            raise ValueError(f"the matrix must have from 1 to {MAX_COLUMNS:,} columns")
        n_rows = values.shape[0]
        n_cells = math.prod(values.shape)
        read_rows = values.row_reader()
    if values.dtype.kind not in "biuf":
        raise ValueError(f"the matrix must hold real numbers, not {values.dtype}")

    others = {name: member for name, member in members.items() if name not in used}
    vectors = {name: m for name, m in others.items() if m.shape in ((n_rows,), (n_rows, 1))}
    unused = [name for name in others if name not in vectors]
    if unused:
        warn(f"{source.name}: left out {quote_some(unused)}, which lack one value for each row")
    size = chunk_size(n_rows, n_cells)
    for start in range(0, n_rows, size):
        stop = min(start + size, n_rows)
        columns = {name: to_arrow(member.read(stop - start)) for name, member in vectors.items()}
        yield Batch(
            file=source.name,
            row=np.arange(start, stop) + 1,
            columns=Columns.of(columns),
            matrix=index_matrix(read_rows(start, stop)),
            layout="NumPy archive",
            format="npz",
        )


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    with source.open() as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                yield from _read_archive(source, archive)
        except _DAMAGE as error:
            if isinstance(error, InputError) and str(error).startswith(source.name):
                raise
            raise source.error(f"cannot be read as .npz: {error}") from error
