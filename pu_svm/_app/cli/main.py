"""Choosing the command, and turning its failures into messages and exit codes."""

import gc
import io
import os
import signal
import sys
import threading
import traceback
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from pu_svm._app.cli.arguments import build_parser
from pu_svm._app.cli.terminal import BAD_USAGE, Terminal, UsageError
from pu_svm._base.messages import MissingExtra, printable
from pu_svm._base.progress import showing_progress
from pu_svm.exceptions import InputError

# The exit codes, beside BAD_USAGE. After a signal, it is BY_SIGNAL plus its number, as in shells.
BUG = 1
BAD_INPUT = 3
BAD_OUTPUT = 4
LACKS_RESOURCE = 5
BY_SIGNAL = 128
INTERRUPTED = 130
PIPE_CLOSED = 141

# The module and the function of each command. A module is imported only when it is needed.
_HANDLERS = {
    "discover": ("fitting", "run_discover"),
    "train": ("fitting", "run_train"),
    "predict": ("scoring", "run_predict"),
    "evaluate": ("scoring", "run_evaluate"),
    "inspect": ("scoring", "run_inspect"),
    "review": ("review", "run"),
    "review simulate": ("simulate", "run"),
}
# A review imports its ranker when it first ranks. These commands will, so they import it at their
# start: that is quicker, and keeps no colleague waiting for the file.
_COMMANDS_THAT_RANK = {"review start", "review add", "review next", "review record", "review serve"}


def _load_command(name: str, own_process: bool, ranks: bool = False) -> ModuleType:
    """Import a command's module."""
    if not own_process:
        return import_module(f"pu_svm._app.cli.{name}")
    # scikit-learn's import makes many objects that never die, and the collector would scan them
    # again and again.
    gc.disable()
    try:
        if ranks:
            import_module("pu_svm._app.review.ranker")
        return import_module(f"pu_svm._app.cli.{name}")
    finally:
        gc.freeze()
        gc.enable()


def _parse(argv: list[str]) -> tuple[str, Namespace]:
    """The command, such as "train" or "review next", and its arguments."""
    parser, commands = build_parser()
    n_words = 2 if argv[:1] == ["review"] else 1
    command = " ".join(argv[:n_words])
    if command == "review" or command not in commands:
        parser.parse_args(argv)  # This exits for --help, --version and mistakes.
        parser.print_help(sys.stderr)
        raise SystemExit(BAD_USAGE)
    return command, commands[command].parse_intermixed_args(argv[n_words:])


def _run(argv: list[str], own_process: bool) -> None:
    if argv[:1] in (["svm-train"], ["svm-predict"], ["svm-scale"]):  # Their flags are libSVM's.
        terminal = Terminal()
        with terminal.showing_warnings():
            libsvm = _load_command("libsvm", own_process)
            libsvm.COMMANDS[argv[0]](argv[1:], terminal)
        return
    command, args = _parse(argv)
    rows_on_stdout = getattr(args, "output", None) == "-"
    if rows_on_stdout and (args.json or command == "train"):
        raise UsageError("name a file with -o, as standard output is for the summary")
    terminal = Terminal(
        quiet=args.quiet, verbose=args.verbose, as_json=args.json, rows_on_stdout=rows_on_stdout
    )
    hides_progress = args.quiet or (rows_on_stdout and sys.stdout.isatty())
    module, function = _HANDLERS.get(command) or _HANDLERS[argv[0]]
    with terminal.showing_warnings(), showing_progress(False if hides_progress else None):
        loaded = _load_command(module, own_process, ranks=command in _COMMANDS_THAT_RANK)
        getattr(loaded, function)(args, terminal)


def _exit_on_signal(number: int, _: object) -> None:
    sys.exit(BY_SIGNAL + number)


@contextmanager
def _cleaning_up_on_signals() -> Iterator[None]:
    """Unwind on SIGTERM and SIGHUP, so that temporary files go. What nohup ignores stays so."""
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)  # Windows has no SIGHUP.
            if number and signal.getsignal(number) is not signal.SIG_IGN:
                previous[number] = signal.signal(number, _exit_on_signal)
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
    """Run a command line, by default the process's own, and give its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _cleaning_up_on_signals():
            _run(list(sys.argv[1:] if argv is None else argv), own_process=argv is None)
            sys.stdout.flush()
    except SystemExit as stop:
        return int(stop.code or 0)
    except UsageError as error:
        return _fail(error, BAD_USAGE)
    except InputError as error:
        return _fail(error, BAD_INPUT)
    except BrokenPipeError:
        _discard_stdout()
        return PIPE_CLOSED
    except (MissingExtra, ConnectionError) as error:
        return _fail(error, LACKS_RESOURCE)
    except MemoryError:
        return _fail("out of memory; --max-unlabeled trains on a sample", LACKS_RESOURCE)
    except OSError as error:  # Faults in reading have become InputErrors.
        _discard_stdout()
        return _fail(f"cannot write {error.filename or 'the output'}: {error.strerror}", BAD_OUTPUT)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except Exception:
        traceback.print_exc()
        return _fail("this is a bug in pu_svm; please report it with the lines above", BUG)
    return 0
