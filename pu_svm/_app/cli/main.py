"""Choosing the command, and turning its failures into messages and exit codes."""

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType

from pu_svm._app.cli import errors
from pu_svm._app.cli.arguments import build_parser
from pu_svm._app.cli.errors import UsageError
from pu_svm._app.cli.terminal import Terminal
from pu_svm._base.extras import MissingExtra
from pu_svm._base.messages import printable
from pu_svm._base.progress import showing_progress
from pu_svm.exceptions import InputError


def _load_command(name: str, own_process: bool) -> ModuleType:
    if not own_process:
        return import_module(f"pu_svm._app.cli.{name}")
    # scikit-learn's import makes many objects that never die, and the collector would scan them
    # again and again.
    gc.disable()
    try:
        return import_module(f"pu_svm._app.cli.{name}")
    finally:
        gc.freeze()
        gc.enable()


def _run(argv: list[str], own_process: bool) -> None:
    if argv[:1] in (["svm-train"], ["svm-predict"]):  # libSVM's flags follow other rules
        terminal = Terminal()
        with terminal.showing_warnings():
            _load_command(argv[0].replace("-", "_"), own_process).run(argv[1:], terminal)
        return
    parser, commands = build_parser()
    if not argv or argv[0] not in commands:
        parser.parse_args(argv)  # exits for --help, --version and mistakes
        parser.print_help(sys.stderr)
        raise SystemExit(errors.BAD_USAGE)
    if argv[0] == "review" and (len(argv) < 2 or f"review {argv[1]}" not in commands):
        parser.parse_args(argv)  # exits, with the help or the mistake
    n_words = 2 if argv[0] == "review" else 1
    args = commands[" ".join(argv[:n_words])].parse_intermixed_args(argv[n_words:])
    rows_on_stdout = getattr(args, "output", None) == "-"
    if rows_on_stdout and (args.json or argv[0] == "train"):
        raise UsageError("name a file with -o, as standard output is for the summary")
    terminal = Terminal(args.quiet, args.json, rows_on_stdout, args.verbose)
    hides_progress = args.quiet or (rows_on_stdout and sys.stdout.isatty())
    with terminal.showing_warnings(), showing_progress(False if hides_progress else None):
        _load_command(argv[0], own_process).run(args, terminal)


@contextmanager
def _cleaning_up_on_signals() -> Iterator[None]:
    """Unwind on SIGTERM and SIGHUP, so that temporary files go. What nohup ignores stays so."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    previous = {
        number: signal.signal(number, lambda caught, _: sys.exit(errors.BY_SIGNAL + caught))
        for number in numbers
        if threading.current_thread() is threading.main_thread()
        and signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _fail(message: object, code: int) -> int:
    print(f"pu-svm: error: {printable(message)}", file=sys.stderr)
    return code


def _discard_stdout() -> None:
    """So that Python does not fail once more as it flushes on exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    with suppress(AttributeError):
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with _cleaning_up_on_signals():
            _run(list(sys.argv[1:] if argv is None else argv), own_process=argv is None)
            sys.stdout.flush()
    except SystemExit as stop:
        return int(stop.code or 0)
    except UsageError as error:
        return _fail(error, errors.BAD_USAGE)
    except InputError as error:
        return _fail(error, errors.BAD_INPUT)
    except BrokenPipeError:
        _discard_stdout()
        return errors.PIPE_CLOSED
    except (MissingExtra, ConnectionError) as error:
        return _fail(error, errors.LACKS_RESOURCE)
    except MemoryError:
        return _fail("out of memory; --max-unlabeled trains on a sample", errors.LACKS_RESOURCE)
    except OSError as error:  # Faults in reading have become InputErrors.
        _discard_stdout()
        return _fail(
            f"cannot write {error.filename or 'the output'}: {error.strerror}", errors.BAD_OUTPUT
        )
    except KeyboardInterrupt:
        return _fail("interrupted", errors.INTERRUPTED)
    except Exception:
        traceback.print_exc()
        return _fail("this is a bug in pu_svm; please report it with the lines above", errors.BUG)
    return 0
