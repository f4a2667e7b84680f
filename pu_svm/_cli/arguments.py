"""The commands and their options."""

import argparse
import math
from collections.abc import Callable
from typing import Any

from pu_svm import __version__
from pu_svm._io.read_options import FORMATS

# The flag that sets each role.
ROLE_FLAGS = {
    "label": ("--label", "marks the positive rows of a TABLE"),
    "id": ("--id", "names each row; unlabeled rows with a positive's id are merged with it"),
    "group": ("--group", "rows that share its value stay in one fold"),
    "weight": ("--weight", "how much each row counts"),
    "feature": ("--feature", "a number, or an ISO date, to learn from"),
    "category": ("--categorical", "a category, even if it is written as numbers"),
    "text": ("--text", "free text"),
    "ignored": ("--ignore", "not used"),
}

_EXAMPLES = """examples:
  pu-svm discover --positive known.csv --unlabeled pile.csv -o ranked.csv
  pu-svm train table.csv --label known -o model.pusvm
  pu-svm predict model.pusvm new.csv -o scores.csv"""


def _number(kind: type, wanted: str, accepts: Callable[[Any], bool], *words: str) -> Any:
    def convert(text: str) -> Any:
        if text.replace("-", "_") in words:
            return text.replace("-", "_")
        try:
            if math.isfinite(value := kind(text)) and accepts(value):
                return value
        except (ValueError, OverflowError):
            pass
        choices = " or ".join([wanted, *(word.replace("_", "-") for word in words)])
        raise argparse.ArgumentTypeError(f"expected {choices}, not {text!r}")

    return convert


def _count(least: int) -> Any:
    return _number(
        int, f"a whole number from {least} to {2**32 - 1}", lambda value: least <= value < 2**32
    )


def _positive(*words: str) -> Any:
    return _number(float, "a number above 0", lambda value: value > 0, *words)


def _delimiter(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)


def _add_labeled_input(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "input", "libSVM, CSV, TSV, Parquet, .npz or text; compressed or not; - is standard input"
    )
    files: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "FILE"}
    group.add_argument("tables", nargs="*", metavar="TABLE", help="rows with a label column")
    group.add_argument("--positive", **files, help="the known positives")
    group.add_argument("--unlabeled", "--unlabelled", **files, help="everything else")
    group.add_argument(
        "--positive-label",
        action="append",
        default=[],
        metavar="VALUE",
        help="the label of a TABLE's positive rows, if it is not 1, yes or the like",
    )


def _add_reading(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("reading", "worked out from each file, unless set here")
    group.add_argument("--format", choices=FORMATS)
    group.add_argument("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    group.add_argument("--delimiter", type=_delimiter, metavar="CHAR", help="or tab, or space")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")
    group.add_argument("--header", action=argparse.BooleanOptionalAction)
    return group


def _add_running(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running")
    group.add_argument("--threads", type=_count(1), metavar="N", help="default: all cores")
    group.add_argument(
        "--scheduler", metavar="ADDRESS", help="read and score Parquet on this Dask cluster"
    )
    _add_talking(group)


def _add_talking(group: Any) -> None:
    group.add_argument("--json", action="store_true", help="print the results as JSON")
    group.add_argument("-q", "--quiet", action="store_true", help="no progress, only warnings")


def _add_threshold(group: Any, default: str) -> None:
    group.add_argument(
        "--threshold",
        type=_number(float, "a number from 0 up", lambda value: value >= 0),
        metavar="P",
        help=f"call a row positive above this probability, or ratio (default: {default})",
    )


def _add_knowns(group: Any, *prior_words: str) -> None:
    group.add_argument(
        "--label-frequency",
        "--c",
        type=_number(float, "a number in (0, 1]", lambda value: 0 < value <= 1),
        metavar="C",
        help="c, the share of all positives that are labeled, if you know it",
    )
    group.add_argument(
        "--prior",
        type=_number(float, "a number in (0, 1)", lambda value: 0 < value < 1, *prior_words),
        metavar="P",
        help=", or ".join(["the share of the population that is positive", *prior_words]),
    )


def _add_drop_overlap(group: Any) -> None:
    group.add_argument(
        "--drop-overlap", action="store_true", help="merge unlabeled rows that equal a positive"
    )


def _add_keep(group: Any) -> None:
    group.add_argument(
        "--keep", action="append", default=[], metavar="COLUMN", help="copy it to the output"
    )


def _add_training(parser: argparse.ArgumentParser) -> None:
    _add_labeled_input(parser)
    group = parser.add_argument_group(
        "columns", "by name or by position from 1; repeat a flag, or list several with commas"
    )
    for role, (flag, meaning) in ROLE_FLAGS.items():
        group.add_argument(
            flag, dest=f"role_{role}", action="append", default=[], metavar="COLUMN", help=meaning
        )
    group.add_argument(
        "--no-prepare", dest="prepare", action="store_false", help="use the numbers as they are"
    )

    group = parser.add_argument_group("rows")
    _add_drop_overlap(group)
    group.add_argument(
        "--reviewed",
        action="append",
        default=[],
        metavar="FILE",
        help="an earlier ranked list with a verdict column of yes, no or blank; may be repeated",
    )
    group.add_argument("--verdict", default="verdict", metavar="COLUMN", help="that column's name")
    group.add_argument(
        "--max-unlabeled", type=_count(2), metavar="N", help="train on a sample of N unlabeled rows"
    )

    group = parser.add_argument_group("model")
    group.add_argument(
        "--kernel",
        choices=("auto", "linear", "rbf", "poly", "sigmoid"),
        default="auto",
        help="auto is linear for sparse or very large data, and rbf otherwise",
    )
    group.add_argument(
        "--nystroem", type=_count(1), metavar="N", help="approximate the kernel with N landmarks"
    )
    group.add_argument("--method", choices=("weighted", "adjust"))
    group.add_argument(
        "--scenario",
        type=lambda text: text.replace("_", "-"),
        choices=("single", "case-control"),
        default="single",
        help="case-control: the unlabeled rows are a separate sample of the whole population",
    )
    _add_knowns(group, "max")
    _add_threshold(group, "0.5")
    group.add_argument("--cost", type=_positive("auto"), help="the SVM's penalty (default: auto)")
    group.add_argument("--gamma", type=_positive("scale", "auto"), help="default: scale")
    group.add_argument("--degree", type=_count(1), metavar="N", help="of poly (default: 3)")
    group.add_argument("--coef0", type=_number(float, "a number", math.isfinite), metavar="X")
    group.add_argument("--folds", type=_count(2), metavar="N", help="default: 5")
    group.add_argument("--seed", type=_count(0), default=0, metavar="N", help="default: 0")
    _add_reading(parser)
    _add_running(parser)


def _add_scoring(parser: argparse.ArgumentParser) -> None:
    _add_threshold(parser, "the model's")
    _add_reading(parser).add_argument(
        "--zero-based",
        action="store_true",
        help="libSVM index 0 is the first column of a model that was saved from Python",
    )
    _add_running(parser)


def build_parser() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        "pu-svm",
        description="Find the positives hidden among unlabeled rows, given some known positives.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"pu-svm {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def add(name: str, summary: str, usage: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            usage=usage and f"%(prog)s {usage} [options]",
            allow_abbrev=False,
        )

    labeled = "(--positive FILE... --unlabeled FILE... | TABLE...)"
    csv_output = "the CSV file to write (default: standard output)"

    discover = add(
        "discover", "rank the unlabeled rows, likeliest positive first", f"{labeled} [-o FILE]"
    )
    discover.add_argument("-o", "--output", default="-", metavar="FILE", help=csv_output)
    _add_keep(discover)
    discover.add_argument("--top", type=_count(1), metavar="N", help="list only the best N rows")
    discover.add_argument("--save", metavar="MODEL", help="also write the model")

    train = add("train", "fit a model and save it", f"{labeled} -o MODEL")
    train.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    for command in (discover, train):
        command.add_argument("--report", metavar="FILE", help="also write an HTML page")
        _add_training(command)

    predict = add("predict", "score new rows with a saved model", "MODEL FILE... [-o FILE]")
    predict.add_argument("model", metavar="MODEL")
    predict.add_argument("files", nargs="+", metavar="FILE", help="- is standard input")
    predict.add_argument("-o", "--output", default="-", metavar="FILE", help=csv_output)
    _add_keep(predict)
    _add_scoring(predict)

    evaluate = add("evaluate", "measure a model on rows it was not trained on", f"MODEL {labeled}")
    evaluate.add_argument("model", metavar="MODEL")
    _add_labeled_input(evaluate)
    evaluate.add_argument("--label", metavar="COLUMN", help="marks the labeled rows of a TABLE")
    evaluate.add_argument("--truth", metavar="COLUMN", help="holds the true class of every row")
    _add_drop_overlap(evaluate)
    _add_knowns(evaluate)
    _add_scoring(evaluate)

    inspect = add("inspect", "describe a saved model")
    inspect.add_argument("model", metavar="MODEL")
    _add_talking(inspect)

    add("svm-train", "libSVM's svm-train, for two-class C-SVC")
    add("svm-predict", "libSVM's svm-predict")
    return parser, commands.choices
