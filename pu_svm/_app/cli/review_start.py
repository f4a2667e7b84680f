"""The commands that bring rows into a review: start and add."""

import shlex
from argparse import Namespace

from pu_svm._app.cli.errors import UsageError
from pu_svm._app.cli.job_inputs import input_arguments, read_options, reading_arguments
from pu_svm._app.cli.review_status import tell_status
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.review.review import Review
from pu_svm._base.messages import count_of


def start(args: Namespace, terminal: Terminal) -> None:
    if args.file == "-":
        raise UsageError("a review needs a file name")
    arguments = input_arguments(args)
    terminal.progress("Reading and ranking...")
    with Review.create(
        args.file,
        **arguments,
        scenario=args.scenario.replace("-", "_"),
        query=args.query,
        exclusion_reasons=args.exclusion_reasons,
    ) as review:
        tell_status(review, terminal, roles=review.roles, imported=review.flow()["imported"])
    file = shlex.quote(args.file)
    terminal.say(f"\nNext, on a page:     pu-svm review serve {file}")
    terminal.say(f"or in a spreadsheet: pu-svm review next {file} -o batch.csv")


def add(review: Review, args: Namespace, terminal: Terminal) -> None:
    read_options(args)  # This reports a bad option as a mistake of usage.
    n_added = review.add(args.unlabeled, **reading_arguments(args))
    terminal.say(f"Added {count_of(n_added, 'new row')}.")
    tell_status(review, terminal, n_added=n_added)
