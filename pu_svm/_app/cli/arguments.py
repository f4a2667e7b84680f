"""The commands and their options."""

import argparse
import math

from pu_svm import __version__
from pu_svm._app.cli.options import (
    OptionGroup,
    add_drop_overlap,
    add_input_options,
    add_labeled_input,
    add_output_style,
    add_reading,
    count,
    number,
    positive,
)
from pu_svm._app.cli.review_arguments import add_commands

_EXAMPLES = """examples:
  pu-svm discover --positive known.csv --unlabeled pile.csv -o ranked.csv
  pu-svm train table.csv --label known -o model.pusvm
  pu-svm predict model.pusvm new.csv -o scores.csv"""
_FORMATS = ".csv, .tsv, .parquet, .xlsx, .jsonl, .ris or .fasta (default: CSV on standard output)"


def _add_running(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running")
    group.add_argument("--threads", type=count(1), metavar="N", help="default: all cores")
    group.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="read and score Parquet, or run the classes of --by, on this Dask cluster",
    )
    add_output_style(group)


def _add_threshold(group: OptionGroup, default: str) -> None:
    group.add_argument(
        "--threshold",
        type=number(float, "a number from 0 up", lambda value: value >= 0),
        metavar="P",
        help=f"call a row positive above this probability, or ratio (default: {default})",
    )


def _add_knowns(group: OptionGroup, *prior_words: str) -> None:
    group.add_argument(
        "--label-frequency",
        "--c",
        type=number(float, "a number in (0, 1]", lambda value: 0 < value <= 1),
        metavar="C",
        help="c, the share of all positives that are labeled, if you know it",
    )
    group.add_argument(
        "--prior",
        type=number(float, "a number in (0, 1)", lambda value: 0 < value < 1, *prior_words),
        metavar="P",
        help=", or ".join(["the share of the population that is positive", *prior_words]),
    )


def _add_output_rows(group: OptionGroup) -> None:
    group.add_argument("-o", "--output", default="-", metavar="FILE", help=_FORMATS)
    group.add_argument(
        "--keep", action="append", default=[], metavar="COLUMN", help="copy it to the output"
    )
    group.add_argument(
        "--reasons",
        type=count(0),
        metavar="N",
        help="give each row's N columns or words that raise it most",
    )


def _add_training(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE", help="also write an HTML page")
    group = parser.add_argument_group("many classes", "the models then go to a folder")
    group.add_argument("--by", metavar="COLUMN", help="names each known row's class: fit each one")
    group.add_argument("--classes", metavar="FILE", help="also write the table of classes")
    group = add_input_options(parser)
    group.add_argument(
        "--reviewed",
        action="append",
        default=[],
        metavar="FILE",
        help="an earlier ranked list with a verdict column of yes, no or blank; may be repeated",
    )
    group.add_argument(
        "--verdict", dest="verdict_column", default="verdict", metavar="COLUMN", help="its name"
    )
    group.add_argument(
        "--max-unlabeled",
        type=count(2),
        metavar="N",
        help="train on a sample of N unlabeled rows (default: sample only a large pile)",
    )

    group = parser.add_argument_group("model")
    group.add_argument(
        "--learner",
        choices=("auto", "svm", "trees"),
        default="auto",
        help="auto, the default, blends those that do best out of fold",
    )
    group.add_argument("--method", choices=("weighted", "adjust"))
    group.add_argument(
        "--selection",
        choices=("unknown", "random"),
        help="random: the known positives are a random sample of all the positives",
    )
    group.add_argument(
        "--scenario",
        type=lambda text: text.replace("_", "-"),
        choices=("single", "case-control"),
        help="case-control: the unlabeled rows are a separate sample of the whole population",
    )
    _add_knowns(group, "max")
    _add_threshold(group, "0.5")
    group.add_argument(
        "--folds", type=count(2), metavar="N", help="default: 5, or 3 to 10 in a blend"
    )

    group = parser.add_argument_group("SVM", "any of these keeps the SVM alone")
    group.add_argument(
        "--kernel",
        choices=("auto", "linear", "rbf", "poly", "sigmoid"),
        help="auto is linear for text and sparse data, and rbf for tables",
    )
    group.add_argument(
        "--nystroem", type=count(1), metavar="N", help="approximate the kernel with N landmarks"
    )
    group.add_argument("--cost", type=positive("auto"), help="the SVM's penalty (default: auto)")
    group.add_argument("--gamma", type=positive("scale", "auto"), help="default: scale")
    group.add_argument("--degree", type=count(1), metavar="N", help="of poly (default: 3)")
    group.add_argument("--coef0", type=number(float, "a number", math.isfinite), metavar="X")
    _add_running(parser)


def _add_scoring(parser: argparse.ArgumentParser) -> None:
    _add_threshold(parser, "the model's")
    add_reading(parser).add_argument(
        "--zero-based",
        action="store_true",
        help="libSVM index 0 is the first column of a model that was saved from Python",
    )
    _add_running(parser)


def _add_discover(parser: argparse.ArgumentParser) -> None:
    _add_output_rows(parser)
    parser.add_argument("--top", type=count(1), metavar="N", help="list only the best N rows")
    parser.add_argument(
        "--probability-range",
        action="store_true",
        help="give each probability at the low and the high end of the count's range",
    )
    parser.add_argument("--save", metavar="MODEL", help="also write the model")
    _add_training(parser)


def _add_predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("files", nargs="+", metavar="FILE", help="- is standard input")
    _add_output_rows(parser)
    parser.add_argument(
        "--top", type=count(1), metavar="N", help="list only the best N rows, best first"
    )
    _add_scoring(parser)


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    add_labeled_input(parser)
    parser.add_argument("--label", metavar="COLUMN", help="marks the labeled rows of a TABLE")
    parser.add_argument("--truth", metavar="COLUMN", help="holds the true class of every row")
    add_drop_overlap(parser)
    _add_knowns(parser)
    _add_scoring(parser)


def build_parser() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The parser of the whole program, and that of each command by its name."""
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
            usage=f"%(prog)s {usage} [options]" if usage else None,
            allow_abbrev=False,
        )

    rows = "(--positive FILE... --unlabeled FILE... | TABLE...)"
    _add_discover(
        add("discover", "rank the unlabeled rows, likeliest positive first", f"{rows} [-o FILE]")
    )
    train = add("train", "fit a model and save it", f"{rows} -o MODEL")
    train.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    _add_training(train)
    _add_predict(add("predict", "score new rows with a saved model", "MODEL FILE... [-o FILE]"))
    _add_evaluate(add("evaluate", "measure a model on rows it was not trained on", f"MODEL {rows}"))
    inspect = add("inspect", "describe a saved model")
    inspect.add_argument("model", metavar="MODEL")
    add_output_style(inspect)
    review = add("review", "check rows, learn from the verdicts, count what is left, and stop")
    steps = {f"review {name}": step for name, step in add_commands(review).items()}

    add("svm-scale", "libSVM's svm-scale")
    add("svm-train", "libSVM's svm-train, for two-class C-SVC")
    add("svm-predict", "libSVM's svm-predict")
    return parser, commands.choices | steps
