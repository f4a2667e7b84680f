"""Measure streaming, sampling and the Nystroem approximation. docs/scale.md has the results."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

from pu_svm import PUSVC
from pu_svm._files.libsvm_data import read_libsvm
from pu_svm._files.source import Source

from tasks import add_data_option, load_task


def run_command(*words: object) -> str:
    """Run pu-svm, and give its time and peak memory."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "pu_svm", *map(str, words), "--quiet"]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return f"{time.perf_counter() - start:.1f} s, peak {megabytes:.0f} MB"


def streaming(data: Path, scratch: Path) -> None:
    P, Q, N = (data / "swissprot" / name for name in "PQN")
    model, pile, output = scratch / "model", scratch / "pile", scratch / "out.csv"
    print(
        "discover, swissprot:",
        run_command(
            "discover", "--positive", P, "--unlabeled", Q, N, "-o", output, "--save", model
        ),
    )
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


def hide(y: np.ndarray, c: float, seed: int) -> np.ndarray:
    return y & (np.random.default_rng(seed).random(len(y)) < c)


def timed_f1(
    model: PUSVC, X: np.ndarray, s: np.ndarray, X_test: np.ndarray, y_test: np.ndarray
) -> str:
    start = time.perf_counter()
    model.fit(X, s)
    seconds = time.perf_counter() - start
    return f"F1 {f1_score(y_test, model.predict(X_test)):.3f}, c {model.c_:.3f}, {seconds:.1f} s"


def nystroem(data: Path, scratch: Path) -> None:
    for name in ("magic", "letter"):
        task = load_task(name, data)
        X, X_test, y, y_test = train_test_split(
            task.X, task.y, test_size=0.3, stratify=task.y, random_state=0
        )
        for landmarks in (None, 100, 300, 1000):
            model = PUSVC(kernel="rbf", nystroem=landmarks)
            print(
                f"{name}, {landmarks or 'exact'}:",
                timed_f1(model, X, hide(y, 0.3, 0), X_test, y_test),
                flush=True,
            )


def million(data: Path, scratch: Path) -> None:
    """magic's training rows, drawn again with noise of a tenth of each column's deviation."""
    task, rng = load_task("magic", data), np.random.default_rng(0)
    X, X_test, y, y_test = train_test_split(
        task.X, task.y, test_size=0.3, stratify=task.y, random_state=0
    )
    drawn = rng.integers(len(y), size=1_000_000)
    X = X[drawn] + rng.normal(scale=0.1, size=(len(drawn), X.shape[1]))
    model = PUSVC(kernel="rbf", nystroem=100)
    print(
        "1,000,000 rows, 100 landmarks:", timed_f1(model, X, hide(y[drawn], 0.3, 1), X_test, y_test)
    )


def main() -> None:
    parts = {part.__name__: part for part in (streaming, nystroem, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    add_data_option(parser)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[args.part](args.data, Path(scratch))


if __name__ == "__main__":
    main()
