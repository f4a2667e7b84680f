"""What the experiments and benchmarks share: their options, a cache, and how they print."""

import argparse
import os
import pickle
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

Line = tuple[str, float]  # a measure and its value
Part = Callable[[argparse.Namespace], Iterator[Line]]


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


def run_parts(description: str | None, parts: dict[str, Part]) -> None:
    """Runs the parts that the command line asks for, and prints what they measured."""
    parser = argparse.ArgumentParser(description=description)
    add_data_option(parser)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--first-seed", type=int, default=0, help="the defaults were set on 100 up")
    parser.add_argument("--seeds", type=int, help="how many (default: each suite's own number)")
    parser.add_argument("--cache", type=Path, help="keep the rival's orders and fitted scores here")
    args = parser.parse_args()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        lines = [line for name in args.only for line in parts[name](args)]
    print()
    for measure, value in lines:
        print(f"{value:6.3f}  {measure}")


def seeds(args: argparse.Namespace, default: int) -> range:
    return range(args.first_seed, args.first_seed + (args.seeds or default))


def cached(folder: Path | None, name: str, compute: Callable[[], Any]) -> Any:
    if folder is None:
        return compute()
    if not (path := folder / f"{name}.pickle").exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def show(title: str, table: pd.DataFrame, digits: int = 3) -> None:
    text = table.to_string(float_format=f"{{:.{digits}f}}".format, na_rep="-")
    print(f"\n{title}\n{text}", flush=True)
