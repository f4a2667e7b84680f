"""The model file: saving a model, and loading one. docs/models.md gives the format.

`encode` turns a model into a JSON document and a list of arrays, and `decode` turns those back.
Only plain values and the kinds of kinds.py pass either way. The file adds a version and a checksum.
"""

import hashlib
import json
import math
import struct
import types
from typing import (
    IO,
    TYPE_CHECKING,
    Any,
    Literal,
    NamedTuple,
    TypeAlias,
    Union,
    cast,
    get_args,
    get_origin,
)

import numpy as np
from scipy import sparse

from pu_svm._base.atomic import StrPath, write_bytes
from pu_svm._base.messages import listed, warn_caller
from pu_svm._base.source import Source
from pu_svm._storage import version_1
from pu_svm._storage.kinds import VERSION, EstimatorKind, Kind, State, kind_named, kind_of, too_new
from pu_svm.exceptions import InputError

if TYPE_CHECKING:
    from pu_svm import PUSVC, BiasedSVC, FileModel, PUEnsemble, WeightedSVC

Json: TypeAlias = Any

MAGIC = b"\x89PUSVM\r\n"
DTYPES = ("|b1", "|i1", "<i2", "<i4", "<i8", "|u1", "<u2", "<u4", "<u8", "<f2", "<f4", "<f8")

_PREFIX = struct.Struct("<8sIQ")  # It holds the magic, the version and the document's length.
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_MOST_CHARACTERS = 2**26  # An array of strings may take no more.
# These options may be live objects, such as a splitter. They matter only to another fit.
_LIVE_OPTIONS = ("cv", "random_state")
# Decoding raises these where a file's checksum holds but its content makes no sense.
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


class Savable:
    def save(self, path: StrPath) -> None:
        """Write the fitted model, for `pu_svm.load` and `pu-svm predict`.

        The file is checksummed, holds no pickle, and replaces an old one only once it is whole.
        """
        encoded = encode(self)
        decode(encoded.content, encoded.arrays)  # What is written is then sure to load.
        write_container(path, encoded.content, encoded.arrays)
        if encoded.left_out:
            warn_caller(
                f"A model file cannot hold the object given as {listed(encoded.left_out)},"
                " so the default was saved in its place. The scores are not affected."
            )


def load(path: StrPath) -> "WeightedSVC | PUSVC | PUEnsemble | BiasedSVC | FileModel":
    """Read a model that `save` or `pu-svm train` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    WeightedSVC, PUSVC, PUEnsemble, BiasedSVC or FileModel
        What was saved. `pu-svm train` saves a `FileModel`, which prepares its own input.

    Raises
    ------
    InputError
        If the file is missing, damaged or of a newer format.

    Examples
    --------
    >>> from pu_svm import WeightedSVC, load
    >>> WeightedSVC().fit([[0], [1], [4], [5]], [0, 0, 1, 1]).save("model.pusvm")
    >>> load("model.pusvm").predict([[0.5], [4.5]])
    array([0, 1])
    """
    source = Source(path)
    with source.open() as stream:
        try:
            version, content, arrays = read_container(stream)
            model = decode(content, arrays, version)
        except _FAULTS as error:
            lead = "" if isinstance(error, InputError) else "not a valid model file: "
            raise source.error(f"{lead}{error}") from error
    if not isinstance(model, Savable):
        raise source.error("not a valid model file: it holds no model")
    return cast(Any, model)


def write_container(path: StrPath, content: Json, arrays: list[np.ndarray]) -> None:
    arrays = [np.asarray(array, array.dtype.newbyteorder("<"), order="C") for array in arrays]
    listing = [{"dtype": array.dtype.str, "shape": array.shape} for array in arrays]
    document = json.dumps({"arrays": listing, "content": content}, allow_nan=False).encode()
    checksum = hashlib.sha256()
    with write_bytes(path) as stream:
        prefix = _PREFIX.pack(MAGIC, VERSION, len(document))
        for part in (prefix, document, *(array.reshape(-1).view(np.uint8) for array in arrays)):
            checksum.update(part)  # type: ignore[arg-type]
            stream.write(memoryview(part))  # type: ignore[arg-type]
        stream.write(checksum.digest())


def _unpack(body: memoryview, document_size: int) -> tuple[Json, list[np.ndarray]]:
    document = json.loads(bytes(body[:document_size]))
    arrays = []
    offset = document_size
    for entry in document["arrays"]:
        dtype, shape = entry["dtype"], entry["shape"]
        if (
            dtype not in DTYPES
            or len(shape) > 2
            or not all(type(n) is int and n >= 0 for n in shape)
        ):
            raise ValueError(f"an array has dtype {dtype!r} and shape {shape!r}")
        array = np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape)
        arrays.append(array.astype(array.dtype.newbyteorder("=")))
        offset += array.nbytes
    if offset != len(body):
        raise ValueError("its arrays do not fill it")
    return document["content"], arrays


def read_container(stream: IO[bytes]) -> tuple[int, Json, list[np.ndarray]]:
    """The version, the document and the arrays. Raises InputError for any other kind of file."""
    prefix = stream.read(_PREFIX.size)
    if prefix.startswith(b"svm_type"):
        raise InputError("a libSVM model; use svm-predict, or WeightedSVC.from_libsvm")
    if not prefix.startswith(MAGIC):
        raise InputError("not a pu_svm model file")
    rest = memoryview(stream.read())
    body = rest[:-_CHECKSUM_SIZE]
    checksum = hashlib.sha256(prefix)
    checksum.update(body)
    if checksum.digest() != rest[-_CHECKSUM_SIZE:]:
        raise InputError("the model file is damaged or cut short: its checksum does not match")
    _, version, document_size = _PREFIX.unpack(prefix)
    if not 1 <= version <= VERSION:
        raise InputError(too_new(version))
    return version, *_unpack(body, document_size)


class Encoded(NamedTuple):
    content: Json  # Each array stands in it as its place in `arrays`.
    arrays: list[np.ndarray]
    left_out: list[str]  # These options held live objects, and were given their defaults.


def encode(value: object) -> Encoded:
    """A model, or a part of one, as plain data. Raises TypeError for what no file can hold."""
    encoder = _Encoder()
    content = encoder.encode(value)
    return Encoded(content, encoder.arrays, sorted(encoder.left_out))


def decode(content: Json, arrays: list[np.ndarray], version: int = VERSION) -> Any:
    """What `encode` was given, checked. `version` is that of the format which wrote it."""
    decoder = _Decoder(arrays, version)
    value = decoder.decode(content)
    for part in decoder.objects:
        if hasattr(part, "check_saved"):
            part.check_saved()
    return value


class _Encoder:
    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.left_out: set[str] = set()
        # Each object is kept beside its number, so that no other can take its id.
        self._numbers: dict[int, tuple[int, object]] = {}

    def encode(self, value: Any) -> Json:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        kind = kind_of(value)
        if kind:
            return self._encode_object(value, kind)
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
        if isinstance(kind, EstimatorKind):
            # A review's status reads no estimator, and must not wait for this import.
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(value)
            self._replace_live_options(state, kind.defaults)
        unknown = state.keys() - kind.types.keys()
        if unknown:
            raise TypeError(f"A model file has no place for {sorted(unknown)} of {kind.name}")
        fields = {name: self.encode(item) for name, item in state.items()}
        self._numbers[id(value)] = len(self._numbers), value
        return {"object": [kind.name, fields]}

    def _replace_live_options(self, state: State, defaults: State) -> None:
        for name in _LIVE_OPTIONS:
            try:
                encode(state[name])
            except TypeError:
                state[name] = defaults[name]
                self.left_out.add(name)


class _Decoder:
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
            case [("object", [str(name), dict(fields)])]:
                state = {key: self.decode(item) for key, item in fields.items()}
                if self._version == 1:
                    state = version_1.upgrade(name, state, self.build)
                self._numbered.append(self.build(name, **state))
                return self._numbered[-1]
        raise ValueError(f"it holds an unknown kind of value, {str(node)[:60]}")

    def build(self, name: str, /, **state: object) -> object:
        kind = kind_named(name)
        state = kind.upgraded(state, self._version)
        odd = (state.keys() - kind.types.keys()) | (kind.required - state.keys())
        if odd:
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
    return len(items) * max(map(len, items), default=0) < _MOST_CHARACTERS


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
    """Whether a value has the type of an annotation.

    The library typeguard would do this too, but is far slower on a large vocabulary.
    """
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
    return isinstance(value, np.ndarray)  # NumPy's are the only other generic annotations.
