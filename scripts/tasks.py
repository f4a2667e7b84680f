"""The benchmark tasks, read from a folder of public data sets. docs/data.md lists the files."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize, scale

Mask = NDArray[np.bool_]

ACCURACY_TASKS = ("swissprot", "r8", "sms", "spambase", "pendigits", "usps", "letter", "magic")
SWISSPROT_FEATURES = 24_080


@dataclass(frozen=True)
class Task:
    name: str
    X: Any
    y: Mask  # the truth
    kernel: str


def add_data_option(parser: argparse.ArgumentParser) -> None:
    def folder(text: str) -> Path:
        if not Path(text).is_dir():
            raise argparse.ArgumentTypeError(f"{text} is not a folder")
        return Path(text)

    default = os.environ.get("PU_SVM_DATA")
    parser.add_argument(
        "--data",
        type=folder,
        default=default,
        required=default is None,
        help="the folder of data sets (default: $PU_SVM_DATA)",
    )


def load_swissprot(data: Path, unit_rows: bool = True) -> tuple[Any, NDArray[np.str_]]:
    """Word counts, and the set of each: P (labeled), Q (hidden positive) or N."""
    folder = data if (data / "P").exists() else data / "swissprot"
    parts = [_read_libsvm(folder / name, SWISSPROT_FEATURES)[0] for name in "PQN"]
    sets = np.repeat(list("PQN"), [part.shape[0] for part in parts])
    X = sparse.vstack(parts, format="csr")
    return normalize(X) if unit_rows else X, sets


def load_task(name: str, data: Path) -> Task:
    if name in ("swissprot", "swissprot counts"):
        X, sets = load_swissprot(data, unit_rows=name == "swissprot")
        return Task(name, X, sets != "N", "linear")
    if name in ("a9a", "w8a"):
        X, y = _read_libsvm(data / {"a9a": "a9a-train.libsvm", "w8a": "w8a.libsvm"}[name])
        return Task(name, X, y > 0, "linear")
    if name in ("r8", "sms"):
        file, positive = {"r8": ("r8-train.tsv", "acq"), "sms": ("sms-spam.tsv", "spam")}[name]
        lines = (data / file).read_text(encoding="utf-8").strip().split("\n")
        lines = list(dict.fromkeys(lines)) if name == "sms" else lines
        labels, texts = zip(*(line.split("\t", 1) for line in lines), strict=True)
        X = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
        X.sort_indices()
        return Task(name, X, np.array(labels) == positive, "linear")
    return _load_table(name, data)


def _read_libsvm(path: Path, n_features: int | None = None) -> tuple[Any, Any]:
    X, y = load_svmlight_file(path, n_features=n_features, zero_based=False)
    # Some of the other libraries take only 32-bit indices.
    arrays = X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return sparse.csr_matrix(arrays, shape=X.shape), y


def _load_table(name: str, data: Path) -> Task:
    file, header, label_column, positives = {
        "spambase": ("spambase.csv", 0, -1, [1]),
        "pendigits": ("pendigits-train.csv", 0, -1, [0, 2, 4, 6, 8]),
        "usps": ("usps-train.csv.gz", None, 0, [0, 1, 2, 3, 4]),
        "letter": ("letter.csv", 0, 0, list("ABCDEFGHIJKLM")),
        "magic": ("magic04.csv", None, -1, ["h"]),
    }[name]
    table = pd.read_csv(data / file, header=header)
    if name in ("spambase", "magic", "letter"):
        table = table.drop_duplicates()
    y = table.pop(table.columns[label_column]).isin(positives).to_numpy()
    X = table.to_numpy(dtype=np.float64)
    if name != "usps":
        X = scale(np.log1p(X) if name == "spambase" else X)
    return Task(name, np.ascontiguousarray(X), y, "rbf")


def label_some(y: Mask, c: float, rng: np.random.Generator) -> Mask:
    """Labels a random share c of the positives."""
    labeled = np.zeros(len(y), dtype=bool)
    labeled[rng.choice(np.flatnonzero(y), round(c * y.sum()), replace=False)] = True
    return labeled
