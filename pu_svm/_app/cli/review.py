"""pu-svm review: opening the review, and handing it to the command."""

from argparse import Namespace
from importlib import import_module

from pu_svm._app.cli.kept_sheets import keep_if_unrecorded
from pu_svm._app.cli.output import files_to_replace
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.review.review import Review


def run(args: Namespace, terminal: Terminal) -> None:
    """Import only the command's own module, which `review_arguments` names in `args.handler`."""
    module, function = args.handler.split(".")
    command = getattr(import_module(f"pu_svm._app.cli.{module}"), function)
    if not args.opens_review:
        command(args, terminal)
        return
    with Review.open(args.file, as_arrow=True) as review:
        for path in files_to_replace([getattr(args, "output", None)], [args.file]):
            keep_if_unrecorded(path, review, args.file)
        command(review, args, terminal)
