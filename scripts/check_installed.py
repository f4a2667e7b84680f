"""Checks an installed pu_svm as a new user would meet it. Writes its files in the current folder.

usage: check_installed.py [THE SIMD LEVEL THAT THIS CPU SHOULD GET]
"""

import csv
import sys
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import pu_svm
from pu_svm import _core


def main() -> None:
    package = Path(pu_svm.__file__).parent
    assert "site-packages" in package.parts, f"{package} is not an installed copy"
    for name in ("py.typed", "_core.pyi", "_report/templates/report.html", "_page/static/page.js"):
        assert (package / name).exists(), f"{name} is missing"
    level = _core.available_simd_levels()[-1]
    assert sys.argv[1:] in ([], [level]), f"the SIMD level is {level}"

    X, digit = load_digits(return_X_y=True)
    known = (digit == 3) & (np.arange(len(X)) % 2 == 0)
    np.savetxt("known.csv", X[known], fmt="%d", delimiter=",")
    np.savetxt("pile.csv", X[~known], fmt="%d", delimiter=",")
    # In this process, so that an emulator sees it too.
    [command] = entry_points(group="console_scripts", name="pu-svm")
    sys.argv[1:] = [
        "discover",
        "--positive",
        "known.csv",
        "--unlabeled",
        "pile.csv",
        "-qo",
        "ranked.csv",
    ]
    assert not command.load()()
    with open("ranked.csv", encoding="utf-8-sig", newline="") as file:
        top = [int(row["row"]) - 1 for row in csv.DictReader(file)][:50]
    found = np.count_nonzero(digit[~known][top] == 3)
    assert found >= 45, f"only {found} of the top 50 are positive"
    print(f"ok: {found} of the top 50 are hidden positives, on {level}")


if __name__ == "__main__":
    main()
