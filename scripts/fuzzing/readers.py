"""Atheris targets for the readers. scripts/fuzz runs them.

Any input must be read or else refused with InputError. One that does neither is saved, once for
each place that fails, and the run goes on.
"""

import hashlib
import os
import sys
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import atheris
import numpy as np
from scipy import sparse

with atheris.instrument_imports(include=["pu_svm"]):
    from pu_svm import PUSVC, BiasedSVC, WeightedSVC, fit_files, load, score_chunks
    from pu_svm._features.names import column_names
    from pu_svm._features.preparation import Preparation
    from pu_svm._features.roles import assign_roles
    from pu_svm._io.data_file import open_files
    from pu_svm._io.read_options import ReadOptions
    from pu_svm._io.weights import read_weight_file
    from pu_svm._svm.libsvm_model import read_libsvm_model
    from pu_svm._workflow.libsvm_tools import decisions
    from pu_svm.exceptions import InputError

RNG = np.random.default_rng(0)
X, S = RNG.normal(size=(12, 2)).round(1), np.arange(12) % 2
TABLE = "id,x,kind,text,label\n" + "".join(
    f"{i},{X[i, 0]},{'ab'[i % 3 % 2]},word {i % 4} and {i},{S[i]}\n" for i in range(12)
)
MATRIX = "1 0:1 3:2.5e1 # note\n-1 qid:2 2:-1 1:.5\r\n0\n"


def fuzz_data(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    chunks = list(open_files([path], ReadOptions())[0].chunks())
    if chunks:
        labeled = np.arange(sum(map(len, chunks))) % 2 == 0
        columns = assign_roles(chunks, column_names(chunks[0]), {}, labeled)
        features = Preparation.learn(chunks, columns, True, True).transform(chunks[0])[0]
        assert np.isfinite(features.data if sparse.issparse(features) else features).all()


def fuzz_weights(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    weights = read_weight_file(path, 3)
    assert ((weights >= 0) & np.isfinite(weights)).all()


def fuzz_libsvm_model(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    model = read_libsvm_model(path)
    with suppress(ValueError):  # a sound model can still overflow, or not suit these rows
        list(decisions(model, "matrix"))
    svm = WeightedSVC.from_libsvm(path, zero_based=True)
    with suppress(ValueError):
        svm.decision_function(X)


def fuzz_model(path: Path, data: bytes) -> None:
    """The input is a JSON document, a NUL and the arrays; its envelope is made right here."""
    document, _, arrays = data.partition(b"\0")
    body = b"\x89PUSVM\r\n\1\0\0\0" + len(document).to_bytes(8, "little") + document + arrays
    path.write_bytes(body + hashlib.sha256(body).digest())
    model = load(path)
    if getattr(model, "n_features_in_", 0) < 10**6:
        for rows in (X, "table.csv", "matrix"):
            with suppress(ValueError):
                list(score_chunks(model, rows))


def saved(save: Any) -> bytes:
    save("seed.npz")
    return Path("seed.npz").read_bytes()


def without_envelope(model: Any) -> bytes:
    data = saved(model.save)
    end = 20 + int.from_bytes(data[12:20], "little")
    return data[20:end] + b"\0" + data[end:-32]


def seeds(target: str) -> list[bytes]:
    svms = [
        WeightedSVC(kernel=kernel, probability=True).fit(rows, S)
        for kernel, rows in [
            ("linear", X),
            ("poly", X),
            ("rbf", sparse.csr_matrix(X)),
            ("precomputed", X @ X.T),
        ]
    ]
    if target == "libsvm_model":
        return [saved(svm.to_libsvm) for svm in svms]
    if target == "model":
        others = [PUSVC.paper(calibration="isotonic").fit(X, S), BiasedSVC([1], [2]).fit(X, S)]
        return [without_envelope(model) for model in [*svms, *others, fit_files("table.csv")]]
    if target == "weights":
        return [b"1\n0.5\n2e1\n", "1\r\n0,5\r\n1.000,5".encode("utf-16")]
    texts = [
        TABLE,
        MATRIX,
        'Title\n\na;b\n"1.234,5";"x\ny"\n(2);$3\nTotal;4\n',
        'ham\t"a b\nspam\tc\n',
    ]
    return [
        *(text.encode() for text in texts),
        TABLE.encode("utf-16"),
        saved(lambda path: np.savez(path, X=X, y=S)),
        saved(lambda path: sparse.save_npz(path, sparse.csr_matrix(X), compressed=False)),
    ]


def main() -> None:
    target, *options = sys.argv[1:]
    warnings.simplefilter("ignore")
    Path("table.csv").write_text(TABLE)
    Path("matrix").write_text(MATRIX)
    os.makedirs("corpus", exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        Path("corpus", f"seed-{number}").write_bytes(seed)

    def run(data: bytes) -> None:
        try:
            globals()[f"fuzz_{target}"](Path("input"), data)
        except InputError:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            finding = Path(f"finding-{Path(place.filename).stem}-{place.lineno}")
            if not finding.exists():
                finding.write_bytes(data)
                traceback.print_exc()

    atheris.Setup([sys.argv[0], "corpus", *options], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
