"""The commands that show a review in a browser: serve and report."""

import os
import shlex
import sys
import threading
import webbrowser
from argparse import Namespace
from dataclasses import replace

from pu_svm._app.cli.output import open_output
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.report.rendering import require_extras
from pu_svm._app.report.review_report import review_report
from pu_svm._app.review.recording import reviewer_name
from pu_svm._app.review.review import Review
from pu_svm._base.extras import import_extra


def serve(review: Review, args: Namespace, terminal: Terminal) -> None:
    for module in ("flask", "waitress"):
        import_extra(module, "page")
    from pu_svm._app.page.reviewer_view import ReviewerView
    from pu_svm._app.page.server import Server

    name, reviewer = os.path.basename(args.file), reviewer_name(args.reviewer)
    view = ReviewerView(review, name, reviewer, args.recall, args.confidence)
    server = Server(view, args.port)
    if args.double_screen:
        view.save_settings(replace(view.settings(), double_screen=True))
    terminal.say(f"The review is open at\n\n  {server.address}\n")
    terminal.say("Whoever has that address on this computer can read and change it. Ctrl-C stops.")
    terminal.json({"url": server.address, "port": server.port, "reviewer": reviewer})
    sys.stdout.flush()
    if not args.no_browser:  # Use a thread, as opening some browsers blocks until they close.
        threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    server.run()
    terminal.say(f"\nStopped. To go on: pu-svm review serve {shlex.quote(args.file)}")


def report(review: Review, args: Namespace, terminal: Terminal) -> None:
    require_extras()
    text = review_report(
        review, os.path.basename(args.file), args.recall, args.confidence, args.reviewer
    )
    with open_output(args.output) as stream:
        stream.write(text)
    if args.output != "-":
        terminal.say(f"Wrote the report to {args.output}.")
    terminal.json({"output": args.output})
