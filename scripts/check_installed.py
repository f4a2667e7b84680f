"""Checks an installed pu_svm as a new user would meet it. Writes its files in the current folder.

usage: check_installed.py [THE SIMD LEVEL THAT THIS CPU SHOULD GET]
"""

import csv
import io
import json
import platform
import subprocess
import sys
from contextlib import redirect_stdout
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import numpy as np
from sklearn.datasets import load_digits

import pu_svm
from pu_svm import _core

FILES = "--positive known.csv --unlabeled pile.csv"


def run(line: str) -> Any:
    """In this process, so that an emulator sees it too."""
    [command] = entry_points(group="console_scripts", name="pu-svm")
    sys.argv[1:] = [*line.split(), "--json"]
    with redirect_stdout(io.StringIO()) as output:
        assert not command.load()(), line
    return json.loads(output.getvalue())


def listed_rows(path: str) -> list[int]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        return [int(row["row"]) for row in csv.DictReader(file)]


def check_review(truth: np.ndarray) -> None:
    for name in ("work.pureview", "audit.csv"):
        Path(name).unlink(missing_ok=True)
    run(f"review start work.pureview {FILES}")
    run("review audit work.pureview -o audit.csv")
    lines = (f"pile.csv,{row},{truth[row - 1]}\n" for row in listed_rows("audit.csv"))
    Path("audit.csv").write_text("file,row,verdict\n" + "".join(lines))
    run("review record work.pureview audit.csv")
    status = run("review status work.pureview --confidence 0.999")
    low, high = status["n_left_interval"]
    assert status["basis"] == "audit"
    assert low <= truth.sum() - status["n_confirmed"] <= high, status


def check_page() -> None:
    run("review report work.pureview -o report.html")
    words = [sys.executable, "-m", "pu_svm", "review", "serve", "work.pureview", "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line.strip() for line in server.stdout or () if "http://" in line)
            page = build_opener(ProxyHandler({})).open(address).read().decode()
        finally:
            server.kill()
    assert "by the audit" in page


def main() -> None:
    package = Path(pu_svm.__file__).parent
    assert "site-packages" in package.parts, f"{package} is not an installed copy"
    for name in ("py.typed", "_core.pyi", "_app/page/static/page.js", "_app/page/static/page.css"):
        assert (package / name).exists(), f"{name} is missing"
    level = _core.available_simd_levels()[-1]
    assert sys.argv[1:] in ([], [level]), f"the SIMD level is {level}"

    X, digit = load_digits(return_X_y=True)
    known = (digit == 3) & (np.arange(len(X)) % 2 == 0)
    np.savetxt("known.csv", X[known], fmt="%d", delimiter=",")
    np.savetxt("pile.csv", X[~known], fmt="%d", delimiter=",")
    run(f"discover {FILES} -qo ranked.csv")
    truth = digit[~known] == 3
    found = sum(truth[row - 1] for row in listed_rows("ranked.csv")[:50])
    assert found >= 45, f"only {found} of the top 50 are positive"
    check_review(truth)
    checked = "a ranked list, an audit"
    if find_spec("flask"):
        check_page()
        checked += " and the page"
    print(f"ok, on Python {platform.python_version()} and {level}: {checked}")


if __name__ == "__main__":
    main()
