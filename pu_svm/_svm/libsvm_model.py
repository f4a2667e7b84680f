"""libSVM's model file for a two-class C-SVC, and its conversion to and from a `WeightedSVC`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from pu_svm._base.atomic import StrPath, write_text
from pu_svm._base.calibration import Sigmoid
from pu_svm._base.messages import number_to_text, quote, warn
from pu_svm._base.source import CHUNK_BYTES, Source
from pu_svm._base.types import Matrix
from pu_svm._storage.model_file import MAGIC
from pu_svm._svm.kernel import MOST_DEGREE, Kernel
from pu_svm._svm.libsvm_text import MAX_FEATURE_INDEX, index_matrix, parse_rows
from pu_svm.exceptions import InputError

# Each kernel's name in libSVM and its parameters, in the order of svm-train's -t.
KERNELS = {
    "linear": ("linear", ()),
    "poly": ("polynomial", ("degree", "gamma", "coef0")),
    "rbf": ("rbf", ("gamma",)),
    "sigmoid": ("sigmoid", ("gamma", "coef0")),
    "precomputed": ("precomputed", ()),
}
# An estimator has a column for every index up to the largest, where files keep only those in use.
MAX_ESTIMATOR_WIDTH = 2**27
_KEYS = frozenset(
    {"svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho", "label"}
    | {"probA", "probB", "prob_density_marks", "nr_sv"}
)


@dataclass(frozen=True)
class LibsvmModel:
    """The decision value is sum(coef * kernel) - rho. Above zero, it predicts `labels[0]`."""

    kernel: Kernel
    labels: tuple[int, int]
    rho: float
    coef: np.ndarray
    vectors: Matrix  # Column j is feature index j. If precomputed, column 0 is a training row.
    platt: tuple[float, float] | None  # p(labels[0]) = 1 / (1 + exp(A decision + B))


def write_libsvm_model(model: LibsvmModel, path: StrPath) -> None:
    name, parameters = KERNELS[model.kernel.name]
    in_first_class = model.coef > 0
    header: dict[str, Sequence[object]] = {"svm_type": ["c_svc"], "kernel_type": [name]}
    header |= {key: [getattr(model.kernel, key)] for key in parameters}
    header |= {
        "nr_class": [2],
        "total_sv": [len(model.coef)],
        "rho": [model.rho],
        "label": [*model.labels],
    }
    if model.platt:
        header |= {"probA": [model.platt[0]], "probB": [model.platt[1]]}
    header |= {"nr_sv": [int(in_first_class.sum()), int((~in_first_class).sum())], "SV": []}
    vectors = model.vectors
    with write_text(path) as stream:
        for key, values in header.items():
            print(key, *values, file=stream)
        for row in np.argsort(~in_first_class, kind="stable"):
            span = slice(vectors.indptr[row], vectors.indptr[row + 1])
            pairs = zip(vectors.indices[span].tolist(), vectors.data[span].tolist(), strict=True)
            features = "".join(f"{index}:{number_to_text(value)} " for index, value in pairs)
            stream.write(f"{number_to_text(float(model.coef[row]))} {features}\n")


class _Header:
    def __init__(self, source: Source, lines: Iterator[tuple[int, str]]) -> None:
        self._source = source
        self._entries: dict[str, tuple[int, list[str]]] = {}
        for number, line in lines:
            self.last_line = number
            key, *words = line.split(None, 20) or [""]
            if key == "SV" and not words:
                return
            if key and (key not in _KEYS or key in self._entries):
                cause = f"not a libSVM model: the key {quote(key)} is unknown or repeated"
                raise source.error(cause, self.last_line)
            self._entries[key] = self.last_line, words
        raise source.error("not a libSVM model, or one cut short: it has no line 'SV'")

    def has(self, key: str) -> bool:
        return key in self._entries

    def error(self, key: str, cause: str) -> Exception:
        return self._source.error(cause, self._entries[key][0])

    def read(self, key: str, kind: Any, count: int = 1) -> list[Any]:
        if not self.has(key):
            raise self._source.error(f"the libSVM model has no {key}")
        try:
            values = [kind(word) for word in self._entries[key][1]]
        except ValueError:
            values = []
        if len(values) != count or not all(map(_is_in_range, values)):
            raise self.error(key, f"{key} should be {count} of type {kind.__name__}")
        return values


def _is_in_range(value: str | int | float) -> bool:
    if isinstance(value, int):
        return -(2**31) <= value < 2**31
    return isinstance(value, str) or math.isfinite(value)


def _read_kernel(header: _Header) -> Kernel:
    [written] = header.read("kernel_type", str)
    for name, (libsvm_name, keys) in KERNELS.items():
        if libsvm_name == written:
            numbers = {key: header.read(key, int if key == "degree" else float)[0] for key in keys}
            for key, most in (("gamma", math.inf), ("degree", MOST_DEGREE)):
                if not 0 <= numbers.get(key, 0) <= most:
                    raise header.error(key, f"{key} is out of range")
            return Kernel(name, **numbers)
    raise header.error("kernel_type", f"the kernel {quote(written)} is unknown")


def _read_vectors(
    source: Source, lines: Iterator[tuple[int, str]], first_line: int
) -> tuple[np.ndarray, Matrix]:
    def blocks() -> Iterator[bytes]:
        block = bytearray()
        for number, line in lines:
            if not line.endswith("\n") and line.strip():
                warn(
                    f"{source.name}, line {number}: no line break ends it; was the file cut short?"
                )
            block += line.encode()
            if len(block) > CHUNK_BYTES:
                yield bytes(block)
                block.clear()
        yield bytes(block)

    coef, parts = [np.empty(0)], [sparse.csr_matrix((0, MAX_FEATURE_INDEX + 1))]
    for rows in parse_rows(source, blocks(), first_line):
        is_missing = np.isnan(rows.labels)
        if is_missing.any():
            raise source.error("the coefficient is missing", rows.lines[is_missing.argmax()])
        coef.append(rows.labels)
        parts.append(rows.matrix)
    return np.concatenate(coef), sparse.vstack(parts, "csr")


def read_libsvm_model(path: StrPath) -> LibsvmModel:
    source = Source(path)
    if source.head(len(MAGIC)) == MAGIC:
        raise source.error("a pu_svm model, not libSVM's; use pu-svm predict, or pu_svm.load")
    lines = source.lines()
    header = _Header(source, lines)
    [kind] = header.read("svm_type", str)
    if kind != "c_svc":
        raise header.error(
            "svm_type", f"only C-SVC models (c_svc) are supported, not {quote(kind)}"
        )
    [n_classes] = header.read("nr_class", int)
    if n_classes != 2:
        raise header.error("nr_class", f"only two-class models are supported; this has {n_classes}")
    kernel = _read_kernel(header)
    first, second = header.read("label", int, 2)
    if first == second:
        raise header.error("label", "the two labels are the same")
    platt = None
    if header.has("probA") or header.has("probB"):
        platt = header.read("probA", float)[0], header.read("probB", float)[0]

    [total] = header.read("total_sv", int)
    counts = header.read("nr_sv", int, 2)
    if min(counts) < 0 or sum(counts) != total:
        raise header.error("nr_sv", "nr_sv does not add up to total_sv")
    coef, vectors = _read_vectors(source, lines, header.last_line + 1)
    if len(coef) != total:
        raise source.error(f"total_sv is {total}, but the file has {len(coef)}: is it cut short?")
    if kernel.name == "precomputed":
        serials = vectors.data
        one_each = (np.diff(vectors.indptr) == 1).all() and not vectors.indices.any()
        if not one_each or ((serials < 1) | (serials >= 2**31) | (serials % 1 != 0)).any():
            raise source.error("with a precomputed kernel each vector must be 0:<training row>")
    return LibsvmModel(kernel, (first, second), header.read("rho", float)[0], coef, vectors, platt)


def to_libsvm_model(
    svm: BaseEstimator, vectors: Matrix = None, reverse: bool = False
) -> LibsvmModel:
    """`vectors`, if given, replace the support vectors. `reverse` lists `classes_[0]` first."""
    check_is_fitted(svm)
    labels = svm.classes_.tolist()
    if not all(isinstance(v, int | float) and v == int(v) and abs(v) < 2**31 for v in labels):
        raise InputError(f"libSVM's labels are 32-bit integers, but these are {labels}")
    sign = -1 if reverse else 1
    coef = sign * svm.dual_coef_[0]
    if svm.kernel_.name == "precomputed":
        vectors = sparse.csr_matrix(svm.support_[:, None] + 1.0)
    elif vectors is None and svm.kernel_.name == "linear":
        coef, vectors = np.ones(1), index_matrix(sign * svm.coef_)  # The only vector is w.
    elif vectors is None:
        vectors = index_matrix(svm.support_vectors_)
    curve = svm.calibrator_
    platt = None if curve is None else (-curve.slope, -sign * curve.intercept)
    order = (int(labels[0]), int(labels[1])) if reverse else (int(labels[1]), int(labels[0]))
    return LibsvmModel(svm.kernel_, order, -sign * float(svm.intercept_[0]), coef, vectors, platt)


def from_libsvm_model(model: LibsvmModel, vectors: Matrix, svm: BaseEstimator) -> None:
    """Set the fitted attributes of `svm`. `vectors` are the model's, in the columns of `svm`."""
    kernel = model.kernel
    sign = 1 if model.labels[0] > model.labels[1] else -1
    order = np.argsort(sign * model.coef > 0, kind="stable")
    coef = sign * model.coef[order]
    svm.set_params(kernel=kernel.name, degree=kernel.degree, coef0=kernel.coef0)
    svm.set_params(gamma=kernel.gamma or "scale", probability=model.platt is not None)
    svm.classes_ = np.sort(model.labels)
    svm.class_weight_ = np.ones(2)
    svm.kernel_ = kernel
    svm.calibrator_ = Sigmoid(-model.platt[0], -sign * model.platt[1]) if model.platt else None
    svm.support_ = np.arange(len(coef), dtype=np.int32)  # The file does not say which rows.
    svm.n_support_ = np.array([(coef <= 0).sum(), (coef > 0).sum()], np.int32)
    svm.dual_coef_ = coef[None, :]
    svm.intercept_ = np.array([-sign * model.rho])
    svm.n_iter_ = np.array([0])
    svm.solver_ = "libsvm"
    svm.fit_status_ = 0
    svm.tolerance_ = 1e-9  # Scoring then trades no precision for speed.
    if kernel.name == "precomputed":
        svm.support_ = (model.vectors.data[order] - 1).astype(np.int32)
    elif kernel.name == "linear":
        svm.coef_ = (vectors[order].T @ coef)[None, :]
    else:
        svm.support_vectors_ = sparse.csr_array(vectors[order])


def vectors_as_columns(model: LibsvmModel, path: StrPath, zero_based: bool) -> Matrix:
    """The model's vectors, with feature index 1, or else 0, as their first column."""
    vectors = model.vectors
    if model.kernel.name == "precomputed":
        return vectors
    indices = vectors.indices - (0 if zero_based else 1)
    if indices.min(initial=0) < 0:
        raise InputError(f"{path}: the model uses feature index 0; pass zero_based=True")
    width = int(indices.max(initial=0)) + 1
    if width > MAX_ESTIMATOR_WIDTH:
        raise InputError(
            f"{path}: has {width:,} features, above the limit of {MAX_ESTIMATOR_WIDTH:,} for"
            " an estimator; pu-svm svm-predict can use it"
        )
    return sparse.csr_array((vectors.data, indices, vectors.indptr), (len(model.coef), width))
