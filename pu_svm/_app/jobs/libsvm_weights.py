"""The weight file of libSVM's weighted variant: one non-negative number a line."""

import math
from array import array

import numpy as np

from pu_svm._app.io.cells import AmbiguousNumber, split_number
from pu_svm._base.atomic import StrPath
from pu_svm._base.messages import count_of, quote
from pu_svm._base.source import Source


def read_weight_file(path: StrPath, n_rows: int) -> np.ndarray:
    source = Source(path)
    weights = array("d")
    for line, text in source.lines():
        if not (text := text.strip()):
            continue
        try:
            number = split_number(text, None if "," in text else ".")
        except AmbiguousNumber:
            number = None
        if number is None or number[1] or not 0 <= number[0] < math.inf:
            raise source.error(f"expected one weight of 0 or more, found {quote(text)}", line)
        weights.append(number[0])
    if len(weights) != n_rows:
        raise source.error(f"has {count_of(len(weights), 'weight')} for {count_of(n_rows, 'row')}")
    return np.array(weights)
