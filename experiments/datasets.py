"""The public data sets, read from their folder. docs/data.md lists the files."""

from collections.abc import Iterator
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
TABLES = ("adult", "bank", "htru2", "mammography", "shoppers", "sick", "telco")
NATURAL = ("kepler-2015", "fermi-pulsars", "nhanes-diabetes")
STRINGS = ("surnames", "companies", "products")
MOST_TABLE_ROWS = 12_000
_MESSAGES = {"header": None, "sep": "\t", "quoting": 3, "keep_default_na": False}
# For each: the file, how it is read, the column of its classes, and the positive ones.
CLASSIFIED: dict[str, tuple[str, dict[str, Any], int, list[Any]]] = {
    "spambase": ("spambase.csv", {}, -1, [1]),
    "magic": ("magic04.csv", {"header": None}, -1, ["h"]),
    "letter": ("letter.csv", {}, 0, list("ABCDEFGHIJKLM")),
    "pendigits": ("pendigits-train.csv", {}, -1, [0, 2, 4, 6, 8]),
    "usps": ("usps-train.csv.gz", {"header": None}, 0, [0, 1, 2, 3, 4]),
    "sms": ("sms-spam.tsv", _MESSAGES, 0, ["spam"]),
    "r8": ("r8-train.tsv", _MESSAGES, 0, ["acq"]),
}


@dataclass(frozen=True)
class Task:
    name: str
    X: Any
    y: Mask  # the truth
    kernel: str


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
    rows, y = load_classified(data, name, distinct=name in ("spambase", "magic", "letter", "sms"))
    if name in ("r8", "sms"):
        X = TfidfVectorizer(sublinear_tf=True).fit_transform(rows.iloc[:, 0])
        X.sort_indices()
        return Task(name, X, y, "linear")
    X = rows.to_numpy(dtype=np.float64)
    if name != "usps":
        X = scale(np.log1p(X) if name == "spambase" else X)
    return Task(name, np.ascontiguousarray(X), y, "rbf")


def _read_libsvm(path: Path, n_features: int | None = None) -> tuple[Any, Any]:
    X, y = load_svmlight_file(path, n_features=n_features, zero_based=False)
    # Some of the other libraries take only 32-bit indices.
    arrays = X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return sparse.csr_matrix(arrays, shape=X.shape), y


def load_classified(data: Path, name: str, distinct: bool = False) -> tuple[pd.DataFrame, Mask]:
    """The raw rows of one of `CLASSIFIED`, and their truth."""
    file, reading, column, positives = CLASSIFIED[name]
    rows = pd.read_csv(data / file, **reading)
    rows = rows.drop_duplicates() if distinct else rows
    return rows, rows.pop(rows.columns[column]).isin(positives).to_numpy()


def load_whole_table(data: Path, name: str) -> tuple[pd.DataFrame, Mask]:
    """The raw rows of one of `TABLES`, and their truth."""
    table = pd.read_csv(data / "tables" / f"{name}.csv.gz")
    return table, table.pop("truth").to_numpy(bool)


def load_table(data: Path, name: str, rng: np.random.Generator) -> tuple[pd.DataFrame, Mask]:
    """A random part of a table, with an id so that rows which happen to be equal stay apart."""
    table, truth = load_whole_table(data, name)
    rows = rng.permutation(len(table))[:MOST_TABLE_ROWS]
    return table.iloc[rows].reset_index(drop=True).assign(id=range(len(rows))), truth[rows]


def load_shape(data: Path, name: str) -> tuple[pd.DataFrame, Mask]:
    rows = pd.read_csv(data / "shapes" / f"{name}.csv.gz")
    return rows, rows.pop("truth").to_numpy(bool)


def load_vectors(data: Path) -> tuple[np.ndarray, Mask]:
    """The embeddings of questions to a bank, and their truth."""
    with np.load(data / "shapes" / "banking-vectors.npz") as file:
        return file["vectors"], file["truth"] == 1


def read_table(data: Path, name: str) -> pd.DataFrame:
    """A file of strings or of a network, in which a name such as "Nan" is no missing value."""
    return pd.read_csv(data / f"{name}.csv.gz", keep_default_na=False)


def load_natural(data: Path, name: str) -> tuple[pd.DataFrame, Mask, NDArray[np.float64]]:
    """The rows of one of `NATURAL`, their real labels, and their truth: NaN where it is open."""
    table = pd.read_csv(data / "natural" / f"{name}.csv.gz")
    return table, table.pop("labeled").to_numpy() == 1, table.pop("truth").to_numpy(float)


def load_sightings(data: Path) -> tuple[pd.DataFrame, Mask]:
    """Sites, and whether a sloth was seen at each. The others are a sample of the region."""
    table = pd.read_csv(data / "bradypus.csv.gz")
    return table, table.pop("presence").to_numpy() == 1


def load_searches(data: Path) -> Iterator[tuple[str, pd.DataFrame, Mask]]:
    """Each literature search's name, its papers, and which of them its review included."""
    for path in sorted((data / "reviews").glob("*.csv.gz")):
        papers = pd.read_csv(path)
        truth = papers.pop("truth").to_numpy(bool)
        yield path.name.removesuffix(".csv.gz"), papers.fillna(""), truth


def label_some(y: Mask, c: float, rng: np.random.Generator) -> Mask:
    """Labels a random share c of the positives."""
    labeled = np.zeros(len(y), dtype=bool)
    labeled[rng.choice(np.flatnonzero(y), round(c * y.sum()), replace=False)] = True
    return labeled
