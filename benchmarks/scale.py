"""Measure streaming, sampling and the Nystroem approximation. docs/scale.md has the results."""

import argparse
import tempfile
import time
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

from pu_svm import PUSVC
from pu_svm._app.io.readers.plain_text import read_libsvm
from pu_svm._base.source import Source

from benchmarks.measuring import run_command, timed
from experiments.datasets import label_some, load_task
from experiments.running import add_data_option


def streaming(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        stream_through(data, Path(scratch))


def stream_through(data: Path, scratch: Path) -> None:
    P, Q, N = (data / "swissprot" / name for name in "PQN")
    model, pile, output = scratch / "model", scratch / "pile", scratch / "out.csv"
    whole = ("--positive", P, "--unlabeled", Q, N, "--save", model)
    print("discover, swissprot:", run_command("discover", *whole, "-o", output))
    lines = (Q.read_bytes() + N.read_bytes()).splitlines(keepends=True)
    for n_rows in (200_000, 2_000_000):
        with pile.open("wb") as stream:
            stream.writelines(islice(cycle(lines), n_rows))
        size = pile.stat().st_size / 1e6
        start = time.perf_counter()
        assert sum(map(len, read_libsvm(Source(pile)))) == n_rows
        speed = size / (time.perf_counter() - start)
        print(f"{n_rows:,} rows, {size:.0f} MB: read at {speed:.0f} MB/s")
        print("  predict:", run_command("predict", model, pile, "-o", output))
        sampled = ("--positive", P, "--unlabeled", pile, "--max-unlabeled", 20_000, "--top", 1000)
        print("  discover, sampled:", run_command("discover", *sampled, "-o", output))


def split(name: str, data: Path) -> list[np.ndarray]:
    task = load_task(name, data)
    return train_test_split(task.X, task.y, test_size=0.3, stratify=task.y, random_state=0)


def timed_f1(
    landmarks: int | None, X: np.ndarray, X_test: np.ndarray, y: np.ndarray, y_test: np.ndarray
) -> str:
    model = PUSVC(kernel="rbf", nystroem=landmarks)
    s = label_some(y, 0.3, np.random.default_rng(0))
    seconds, _ = timed(lambda: model.fit(X, s))
    return f"F1 {f1_score(y_test, model.predict(X_test)):.3f}, c {model.c_:.3f}, {seconds:.1f} s"


def nystroem(data: Path) -> None:
    for name, landmarks in product(("magic", "letter"), (None, 100, 300, 1000)):
        print(f"{name}, {landmarks or 'exact'}:", timed_f1(landmarks, *split(name, data)))


def million(data: Path) -> None:
    """magic's training rows, drawn again with noise of a tenth of each column's deviation."""
    (X, X_test, y, y_test), rng = split("magic", data), np.random.default_rng(0)
    for n_rows, landmarks in ((100_000, None), (100_000, 100), (1_000_000, 100)):
        drawn = rng.integers(len(y), size=n_rows)
        rows = X[drawn] + rng.normal(scale=0.1, size=(n_rows, X.shape[1]))
        result = timed_f1(landmarks, rows, X_test, y[drawn], y_test)
        print(f"{n_rows:,} rows, {landmarks or 'exact'}: {result}", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (streaming, nystroem, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    add_data_option(parser)
    args = parser.parse_args()
    parts[args.part](args.data)


if __name__ == "__main__":
    main()
