"""Reads and writes libSVM's model file, for two-class C-SVC."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._base.atomic import StrPath, write_text
from pu_svm._base.types import Matrix
from pu_svm._io.cells import number_to_text
from pu_svm._io.limits import CHUNK_BYTES, MAX_FEATURE_INDEX
from pu_svm._io.messages import quote, warn
from pu_svm._io.readers.libsvm import parse_blocks
from pu_svm._io.source import Source
from pu_svm._svm.kernel import Kernel

# Each kernel's name in libSVM and its parameters, in the order of svm-train's -t.
KERNELS = {
    "linear": ("linear", ()),
    "poly": ("polynomial", ("degree", "gamma", "coef0")),
    "rbf": ("rbf", ("gamma",)),
    "sigmoid": ("sigmoid", ("gamma", "coef0")),
    "precomputed": ("precomputed", ()),
}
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
    vectors: Matrix  # CSR; column j is feature index j (precomputed: column 0 is a training row)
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
        for self.last_line, line in lines:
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
        limit = math.inf if kind is float else 2**31
        if len(values) != count or (
            kind is not str and not all(-limit <= v < limit and v != -math.inf for v in values)
        ):
            raise self.error(key, f"{key} should be {count} of type {kind.__name__}")
        return values


def _read_kernel(header: _Header) -> Kernel:
    (written,) = header.read("kernel_type", str)
    for name, (libsvm_name, keys) in KERNELS.items():
        if libsvm_name == written:
            numbers = {key: header.read(key, int if key == "degree" else float)[0] for key in keys}
            for key, most in (("gamma", math.inf), ("degree", 10_000)):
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
    for batch in parse_blocks(source, blocks(), first_line):
        coef.append(batch.columns["label"].to_numpy())
        parts.append(batch.matrix)
        if np.isnan(coef[-1]).any():
            raise batch.error(int(np.isnan(coef[-1]).argmax()), "the coefficient is missing")
    return np.concatenate(coef), sparse.vstack(parts, "csr")


def read_libsvm_model(path: StrPath) -> LibsvmModel:
    source = Source(path)
    if source.head(6) == b"\x89PUSVM":
        raise source.error("a pu_svm model, not libSVM's; use pu-svm predict, or pu_svm.load")
    lines = source.lines()
    header = _Header(source, lines)
    if (kind := header.read("svm_type", str)[0]) != "c_svc":
        raise header.error(
            "svm_type", f"only C-SVC models (c_svc) are supported, not {quote(kind)}"
        )
    if (n_classes := header.read("nr_class", int)[0]) != 2:
        raise header.error("nr_class", f"only two-class models are supported; this has {n_classes}")
    kernel = _read_kernel(header)
    first, second = header.read("label", int, 2)
    if first == second:
        raise header.error("label", "the two labels are the same")
    platt = None
    if header.has("probA") or header.has("probB"):
        platt = header.read("probA", float)[0], header.read("probB", float)[0]

    (total,), counts = header.read("total_sv", int), header.read("nr_sv", int, 2)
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
