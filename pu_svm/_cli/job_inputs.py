"""From parsed arguments to the descriptions of input that the jobs take."""

from argparse import Namespace
from typing import Any

from pu_svm._cli.main import UsageError
from pu_svm._io.read_options import ReadOptions
from pu_svm._storage.model_file import load
from pu_svm._workflow.inputs import Inputs
from pu_svm._workflow.scoring import Scorer, with_threads


def read_options(args: Namespace) -> ReadOptions:
    try:
        return ReadOptions(args.format, args.encoding, args.delimiter, args.decimal, args.header)
    except ValueError as error:
        raise UsageError(str(error)) from None


def labeled_inputs(args: Namespace, **more: Any) -> Inputs:
    if bool(args.positive) != bool(args.unlabeled) or bool(args.positive) == bool(args.tables):
        stray = f" ({args.tables[0]} was taken for a TABLE)" if args.tables else ""
        raise UsageError(
            f"give --positive FILE and --unlabeled FILE, or else a TABLE with labels{stray}"
        )
    try:
        return Inputs(
            args.positive,
            args.unlabeled,
            args.tables,
            read_options(args),
            positive_labels=args.positive_label,
            scheduler=args.scheduler,
            progress=not args.quiet,
            **more,
        )
    except ValueError as error:
        raise UsageError(str(error)) from None


def load_scorer(args: Namespace) -> Scorer:
    scorer = Scorer(with_threads(load(args.model), args.threads), args.threshold, args.zero_based)
    if scorer.measure == "probability" and (args.threshold or 0) > 1:
        raise UsageError("--threshold is a probability, so it cannot be above 1")
    return scorer
