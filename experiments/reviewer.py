"""A reviewer who knows the truth. Only public names are used, so any release can be measured."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from pu_svm import Review

from experiments.datasets import Mask

N_KNOWN = 10


def start(table: pd.DataFrame, known: Mask, seed: int, path: Path | None = None) -> Review:
    rows = pa.Table.from_pandas(table.assign(label=known), preserve_index=False)
    return Review.create(path, rows, seed=seed)


def answer(review: Review, rows: Any, truth: Mask) -> int:
    verdicts = truth[rows["row"].to_numpy() - 1]
    review.record({"file": rows["file"], "row": rows["row"], "verdict": verdicts})
    return int(verdicts.sum())
