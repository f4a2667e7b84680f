"""Objects as JSON and arrays, and back. Only the kinds of kinds.py pass either way."""

import math
import types
from typing import Any, Literal, Union, cast, get_args, get_origin

import numpy as np
from scipy import sparse

from pu_svm._storage import version_1
from pu_svm._storage.container import DTYPES, VERSION, Json
from pu_svm._storage.kinds import KINDS, Kind


class Serializer:
    """Gives JSON, in which each array is its place in `arrays`."""

    def __init__(self) -> None:
        self._kinds = {kind.cls: kind for kind in KINDS.values()}
        self._numbers: dict[int, tuple[int, object]] = {}
        self.arrays: list[np.ndarray] = []

    def encode(self, value: Any) -> Json:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if type(value) in self._kinds:
            return self._encode_object(value, self._kinds[type(value)])
        if isinstance(value, tuple | range):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, dict):
            return {"dict": [self.encode([key, item]) for key, item in value.items()]}
        if isinstance(value, np.ndarray):
            return self._encode_array(value)
        if sparse.issparse(value) and value.format == "csr":
            return {"csr": self.encode([value.data, value.indices, value.indptr, *value.shape])}
        raise TypeError(f"A model file cannot hold a {type(value).__name__}")

    def _encode_array(self, array: np.ndarray) -> Json:
        if array.dtype.kind in "OU" and array.ndim == 1:
            return {"objects" if array.dtype == object else "strings": self.encode(array.tolist())}
        if array.dtype.newbyteorder("<").str not in DTYPES or array.ndim > 2:
            raise TypeError(f"A model file cannot hold a {array.ndim}-D array of {array.dtype}")
        self.arrays.append(array)
        return {"array": len(self.arrays) - 1}

    def _encode_object(self, value: object, kind: Kind) -> Json:
        if id(value) in self._numbers:
            return {"same": self._numbers[id(value)][0]}
        state = kind.state_of(value)
        if unknown := state.keys() - kind.types.keys():
            raise TypeError(f"A model file has no place for {sorted(unknown)} of {kind.name}")
        fields = {name: self.encode(item) for name, item in state.items()}
        self._numbers[id(value)] = len(self._numbers), value
        return {"object": [kind.name, fields]}


def decode(content: Json, arrays: list[np.ndarray], version: int = VERSION) -> Any:
    """What a `Serializer` was given, checked. `version` is that of the format which wrote it."""
    deserializer = _Deserializer(arrays, version)
    value = deserializer.decode(content)
    for part in deserializer.objects:
        if hasattr(part, "check_saved"):
            part.check_saved()
    return value


class _Deserializer:
    def __init__(self, arrays: list[np.ndarray], version: int) -> None:
        self._arrays, self._version = arrays, version
        self._numbered: list[object] = []
        self.objects: list[object] = []

    def decode(self, node: Json) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        match list(node.items()):
            case [("float", "nan" | "inf" | "-inf" as text)]:
                return float(text)
            case [("tuple", list(items))]:
                return tuple(self.decode(items))
            case [("dict", list(pairs))]:
                return dict(self.decode(pairs))
            case [("array", int(number))]:
                return self._arrays[number]
            case [("same", int(number))]:
                return self._numbered[number]
            case [("objects", list(items))]:
                return np.fromiter(self.decode(items), object)
            case [("strings", list(items))] if _are_few_strings(items):
                return np.array(items, str)
            case [("csr", list(parts))]:
                return _to_csr(*self.decode(parts))
            case [("object", [str(name), dict(fields)])] if name in KINDS:
                state = {key: self.decode(item) for key, item in fields.items()}
                if self._version == 1:
                    state = version_1.upgrade(name, state, self.build)
                self._numbered.append(self.build(name, **state))
                return self._numbered[-1]
        raise ValueError(f"it holds an unknown kind of value, {str(node)[:60]}")

    def build(self, name: str, /, **state: object) -> object:
        kind = KINDS[name]
        if kind.upgrade and self._version < VERSION:
            state = kind.upgrade(state, self._version)
        if odd := (state.keys() - kind.types.keys()) | (kind.required - state.keys()):
            raise ValueError(f"{name} lacks, or should not have, {sorted(odd)}")
        for field, value in state.items():
            if not _conforms(value, kind.types[field]):
                raise ValueError(f"{field} of {name} has the wrong type")
        self.objects.append(kind.make(state))
        return self.objects[-1]


def _are_few_strings(items: list[Json]) -> bool:
    # NumPy pads each string to the longest, so a small file could ask for any amount of memory.
    if not all(isinstance(item, str) for item in items):
        return False
    return len(items) * max(map(len, items), default=0) < 2**26


def _to_csr(
    data: np.ndarray, indices: np.ndarray, starts: np.ndarray, n_rows: int, width: int
) -> sparse.csr_array:
    kinds = [part.dtype.kind for part in (data, indices, starts) if isinstance(part, np.ndarray)]
    if kinds != ["f", "i", "i"] or starts.shape != (n_rows + 1,) or starts[-1] != data.size:
        raise ValueError("the arrays of a sparse matrix disagree")
    if (starts[1:] < starts[:-1]).any():
        raise ValueError("the rows of a sparse matrix are out of order")
    matrix = sparse.csr_array((data, indices, starts), shape=(n_rows, width))
    matrix.check_format(full_check=True)
    if not matrix.has_canonical_format:
        raise ValueError("the indices of a sparse matrix are out of order")
    return matrix


def _conforms(value: object, hint: Any) -> bool:
    """Whether a value has the type of an annotation. docs/models.md says why this is our own."""
    if hint is float:
        return isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**53)
    if isinstance(hint, type):
        return hint is Any or isinstance(value, hint)
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        return any(_conforms(value, option) for option in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is dict:
        return isinstance(value, dict) and all(
            _conforms(key, arguments[0]) and _conforms(item, arguments[1])
            for key, item in value.items()
        )
    if origin is tuple and arguments[-1] is not ...:
        fits = isinstance(value, tuple) and len(value) == len(arguments)
        return fits and all(map(_conforms, cast(tuple, value), arguments))
    if origin in (list, tuple):
        return isinstance(value, origin) and all(_conforms(item, arguments[0]) for item in value)
    return isinstance(value, np.ndarray)  # NumPy's are the only other generic annotations
