"""The envelope of a model file: a version, a JSON document, raw arrays and a checksum."""

import hashlib
import json
import math
import struct
from typing import IO, Any, TypeAlias

import numpy as np

from pu_svm._base.atomic import StrPath, write_bytes
from pu_svm.exceptions import InputError

Json: TypeAlias = Any

MAGIC = b"\x89PUSVM\r\n"
VERSION = 3
DTYPES = ("|b1", "|i1", "<i2", "<i4", "<i8", "|u1", "<u2", "<u4", "<u8", "<f2", "<f4", "<f8")

_PREFIX = struct.Struct("<8sIQ")  # magic, version, length of the JSON document
_CHECKSUM_SIZE = hashlib.sha256().digest_size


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
        raise InputError(
            f"the model has format version {version}, and this pu_svm reads up to {VERSION};"
            " upgrade pu_svm"
        )
    return version, *_unpack(body, document_size)
