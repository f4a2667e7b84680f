"""The weight file of libSVM's weighted variant: one non-negative number a line."""

import math
from array import array

import numpy as np

from pu_svm._app.io.cells import AmbiguousNumber, split_number
from pu_svm._base.atomic import StrPath
from pu_svm._base.messages import count_of, quote
from pu_svm._base.source import Source


def read_weight_file(path: StrPath, n_rows: int) -> np.ndarray:
    """The weight file of libSVM's weighted variant: one non-negative number a line."""
    source = Source(path)
    weights = array("d")
    for line, text in source.lines():
        text = text.strip()
        if not text:
            continue
        try:
            found = split_number(text, None if "," in text else ".")
        except AmbiguousNumber:
            found = None
        weight, unit = found or (math.nan, "")
        if unit or not 0 <= weight < math.inf:
            raise source.error(f"expected one weight of 0 or more, found {quote(text)}", line)
        weights.append(weight)
    if len(weights) != n_rows:
        raise source.error(f"has {count_of(len(weights), 'weight')} for {count_of(n_rows, 'row')}")
    return np.array(weights)
