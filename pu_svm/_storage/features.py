"""The saved fields of a preparation. A field that format 1 lacks must be optional."""

import numpy as np

from pu_svm._dataset.roles import Column
from pu_svm._features.checks.drift import Distributions
from pu_svm._features.encoders.block import Block
from pu_svm._features.encoders.categories import Categories
from pu_svm._features.encoders.quantiles import QuantileScaling
from pu_svm._features.encoders.scalings import DivideByLargest, Standardize, TfIdf
from pu_svm._features.encoders.sources import MatrixIndices, NumberColumns
from pu_svm._features.encoders.words import Words
from pu_svm._features.preparation import Preparation
from pu_svm._storage.encoding import Kind

Array = np.ndarray

FEATURE_KINDS = [
    Kind(
        "preparation",
        Preparation,
        {"columns": list[Column], "named": bool, "blocks": list[Block], "dense": bool}
        | {
            "single_precision": bool,
            "distributions": Distributions | None,
            "background": Array | None,
            "missing": list[str],
        },
        optional=frozenset({"single_precision", "distributions", "background", "missing"}),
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
            "scaling": QuantileScaling | Standardize | DivideByLargest | TfIdf | None,
            "low": Array | None,
            "high": Array | None,
        },
    ),
    Kind(
        "numbers",
        NumberColumns,
        {"names": list[str], "units": list[str], "vector": str},
        optional=frozenset({"vector"}),
    ),
    Kind("indices", MatrixIndices, {"indices": Array, "vocabulary": bool}),
    Kind(
        "categories",
        Categories,
        {"name": str, "levels": list[str], "pooled": bool, "spellings": list[str]},
        optional=frozenset({"pooled", "spellings"}),
    ),
    Kind(
        "words",
        Words,
        {"name": str, "vocabulary": list[str], "pairs": bool},
        optional=frozenset({"pairs"}),
    ),
    Kind(
        "standardize",
        Standardize,
        dict.fromkeys(["median", "has_gaps", "logged", "center", "scale"], Array),
    ),
    Kind(
        "divide",
        DivideByLargest,
        {"largest": Array, "limited": bool},
        optional=frozenset({"limited"}),
    ),
    Kind(
        "quantiles",
        QuantileScaling,
        dict.fromkeys(["knots", "scores", "weights", "junk_below", "junk_above", "has_gaps"], Array)
        | {"is_vector": bool},
    ),
    Kind(
        "distributions",
        Distributions,
        {"columns": list[str], "n_unlabeled": int}
        | dict.fromkeys(["sizes", "unlabeled", "labeled"], Array),
    ),
    Kind("tfidf", TfIdf, {"idf": Array}),
]
