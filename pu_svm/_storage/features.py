"""The saved fields of a preparation. A field that format 1 lacks must be optional."""

import numpy as np

from pu_svm._features.block import Block
from pu_svm._features.preparation import Preparation
from pu_svm._features.roles import Column
from pu_svm._features.scalings import DivideByLargest, Standardize, TfIdf
from pu_svm._features.sources import Categories, MatrixIndices, NumberColumns, Words
from pu_svm._storage.encoding import Kind

Array = np.ndarray

FEATURE_KINDS = [
    Kind(
        "preparation",
        Preparation,
        {"columns": list[Column], "named": bool, "blocks": list[Block], "dense": bool},
    ),
    Kind(
        "column",
        Column,
        dict.fromkeys(["name", "role", "reason", "unit", "basis"], str) | {"codes": bool},
        optional=frozenset({"basis"}),
    ),
    Kind(
        "block",
        Block,
        {
            "source": NumberColumns | MatrixIndices | Categories | Words,
            "scaling": Standardize | DivideByLargest | TfIdf | None,
            "low": Array | None,
            "high": Array | None,
        },
    ),
    Kind("numbers", NumberColumns, {"names": list[str], "units": list[str]}),
    Kind("indices", MatrixIndices, {"indices": Array, "vocabulary": bool}),
    Kind("categories", Categories, {"name": str, "levels": list[str]}),
    Kind("words", Words, {"name": str, "vocabulary": list[str]}),
    Kind(
        "standardize",
        Standardize,
        dict.fromkeys(["median", "has_gaps", "logged", "center", "scale"], Array),
    ),
    Kind("divide", DivideByLargest, {"largest": Array}),
    Kind("tfidf", TfIdf, {"idf": Array}),
]
