"""Objects as JSON and arrays, and back. Only the kinds and fields in a schema pass either way."""

import math
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, is_dataclass
from typing import Any, Union, get_args, get_origin

import numpy as np
from scipy import sparse

from pu_svm._storage.container import DTYPES


@dataclass(frozen=True)
class Kind:
    """A class as a file knows it. The names in a file stay when the code's names change."""

    name: str
    cls: type
    fields: Mapping[str, Any]  # each saved field's type
    optional: frozenset[str] = frozenset()
    options: tuple[str, ...] = ()  # an estimator's parameters; absent ones take their defaults
    attributes: Mapping[str, str] = field(default_factory=dict)  # of fields with another name


class Encoder:
    def __init__(self, kinds: list[Kind]) -> None:
        self._kinds = {kind.cls: kind for kind in kinds}
        self._numbers: dict[int, tuple[int, Any]] = {}
        self.arrays: list[np.ndarray] = []

    def encode(self, value: Any) -> Any:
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

    def _encode_array(self, array: np.ndarray) -> Any:
        if array.dtype.kind in "OU" and array.ndim == 1:
            return {"objects" if array.dtype == object else "strings": self.encode(array.tolist())}
        if array.dtype.newbyteorder("<").str not in DTYPES or array.ndim > 2:
            raise TypeError(f"A model file cannot hold a {array.ndim}-D array of {array.dtype}")
        self.arrays.append(array)
        return {"array": len(self.arrays) - 1}

    def _encode_object(self, value: Any, kind: Kind) -> Any:
        if id(value) in self._numbers:
            return {"same": self._numbers[id(value)][0]}
        saved_as = {attribute: name for name, attribute in kind.attributes.items()}
        state = {saved_as.get(name, name): item for name, item in _state_of(value).items()}
        if unknown := state.keys() - kind.fields.keys() - set(kind.options):
            raise TypeError(f"A model file has no place for {sorted(unknown)} of {kind.name}")
        fields = {name: self.encode(item) for name, item in state.items()}
        self._numbers[id(value)] = len(self._numbers), value
        return {"object": [kind.name, fields]}


def _state_of(value: Any) -> dict[str, Any]:
    if is_dataclass(value):  # which may also hold caches
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    return value._asdict() if isinstance(value, tuple) else vars(value)  # type: ignore[attr-defined]


class Decoder:
    """`upgrade` brings the fields of an object in an older file up to today's."""

    def __init__(
        self,
        kinds: list[Kind],
        arrays: list[np.ndarray],
        upgrade: Callable[..., dict[str, Any]] | None = None,
    ) -> None:
        self._kinds = {kind.name: kind for kind in kinds}
        self._arrays, self._upgrade = arrays, upgrade
        self._numbered: list[Any] = []
        self.objects: list[Any] = []

    def decode(self, node: Any) -> Any:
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
            case [("object", [str(name), dict(fields)])] if name in self._kinds:
                state = {key: self.decode(item) for key, item in fields.items()}
                state = self._upgrade(name, state, self.build) if self._upgrade else state
                self._numbered.append(self.build(name, **state))
                return self._numbered[-1]
        raise ValueError(f"it holds an unknown kind of value, {str(node)[:60]}")

    def build(self, kind_name: str, /, **state: Any) -> Any:
        kind = self._kinds[kind_name]
        options = {name: state.pop(name) for name in kind.options if name in state}
        if odd := (state.keys() ^ kind.fields.keys()) - kind.optional:
            raise ValueError(f"{kind.name} lacks, or should not have, {sorted(odd)}")
        for name, value in state.items():
            if not _conforms(value, kind.fields[name]):
                raise ValueError(f"{name} of {kind.name} has the wrong type")
        state = {kind.attributes.get(name, name): value for name, value in state.items()}
        self.objects.append(kind.cls(**(options if kind.options else state)))
        if kind.options:
            vars(self.objects[-1]).update(state)
        return self.objects[-1]


def _are_few_strings(items: list[Any]) -> bool:
    # NumPy pads each string to the longest, so a small file could ask for any amount of memory.
    if not all(isinstance(item, str) for item in items):
        return False
    return len(items) * max(map(len, items), default=0) < 2**26


def _to_csr(data: Any, indices: Any, starts: Any, n_rows: int, width: int) -> sparse.csr_array:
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


def _conforms(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        return any(_conforms(value, option) for option in arguments)
    if origin is dict:
        return isinstance(value, dict) and all(
            _conforms(key, arguments[0]) and _conforms(item, arguments[1])
            for key, item in value.items()
        )
    if origin is tuple and arguments[-1] is not ...:
        fits = isinstance(value, tuple) and len(value) == len(arguments)
        return fits and all(map(_conforms, value, arguments))
    if origin in (list, tuple):
        return isinstance(value, origin) and all(_conforms(item, arguments[0]) for item in value)
    if hint is float:
        return isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**53)
    return hint is Any or isinstance(value, hint)
