"""svm-train, svm-predict and svm-scale, which take, write and print what libSVM's do."""

import os
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from pu_svm._app.cli.options import Number, read_number
from pu_svm._app.cli.output import check_outputs, open_output
from pu_svm._app.cli.terminal import BAD_USAGE, Terminal, UsageError
from pu_svm._app.jobs.libsvm_scaling import Scaling
from pu_svm._app.jobs.libsvm_tools import LibsvmProblem, decisions
from pu_svm._base.source import Source
from pu_svm._svm.libsvm_model import KERNELS, read_libsvm_model, write_libsvm_model
from pu_svm.exceptions import InputError

_TRAIN_USAGE = """usage: pu-svm svm-train [options] TRAINING_FILE [MODEL_FILE]

Train a two-class C-SVC, with libSVM's flags, defaults and files.

  -t KERNEL  0 linear, 1 polynomial, 2 RBF (default), 3 sigmoid, 4 precomputed
  -d DEGREE  default 3
  -g GAMMA   default 1 / the highest feature index
  -r COEF0   default 0
  -c COST    default 1
  -m MB      the kernel cache; default 100
  -e TOL     default 0.001
  -h 0|1     accepted; the solver decides when to shrink, and the answer is the same
  -b 0|1     fit probabilities; default 0
  -wi X      multiply the cost of class i by X, as in -w1 5 or -w-1 0.2
  -W FILE    one weight a line, for each row
  -v FOLDS   print the cross-validation accuracy, and write no model
  -s 0       C-SVC, the only type supported
  -q         print nothing else"""

_PREDICT_USAGE = """usage: pu-svm svm-predict [options] TEST_FILE MODEL_FILE OUTPUT_FILE

Classify with a two-class C-SVC in libSVM's model format.

  -b 0|1  also write probabilities; default 0
  -q      print nothing"""

_SCALE_USAGE = """usage: pu-svm svm-scale [options] DATA_FILE

Scale each feature to a range, and print the rows, with libSVM's flags and range files.

  -l LOWER        default -1
  -u UPPER        default 1
  -y LOWER UPPER  scale the labels too
  -s FILE         save the ranges
  -r FILE         use saved ranges, with their own limits"""

_DEFAULTS = {"kernel": "rbf", "gamma": 0.0, "cache_size": 100}  # A gamma of 0 is set from the data.
_POSITIVE_OPTIONS = {"-c": "C", "-m": "cache_size", "-e": "tol"}
_OTHER_TYPES = {1: "nu-SVC", 2: "one-class SVM", 3: "epsilon-SVR", 4: "nu-SVR"}
_HIGHEST_DEGREE = 10_000
_LEAST_PROBABILITY = 1e-7  # libSVM's output has the same limit.


def _split_flags(argv: list[str], usage: str) -> tuple[list[tuple[str, str]], list[str]]:
    """The flags with their values, and the file names that follow them."""
    if argv in (["--help"], ["-h"], []):
        print(usage)
        raise SystemExit(0 if argv else BAD_USAGE)
    flags = []
    rest = list(argv)
    while rest and rest[0].startswith("-") and rest[0] != "-":
        flag = rest.pop(0)
        if flag == "-q":
            flags.append((flag, ""))
        elif flag == "-y" and len(rest) > 1:
            flags += [(flag, rest.pop(0)), (flag, rest.pop(0))]
        elif rest:
            flags.append((flag, rest.pop(0)))
        else:
            raise UsageError(f"{flag} needs a value")
    return flags, rest


def _whole(text: str) -> int:
    """Reads 2 or 2.0. libSVM would also take 2.5 and 2e1, but each as 2, so they are refused."""
    return int(re.sub(r"\.0*\s*$", "", text))


def _number(
    flag: str,
    text: str,
    kind: Callable[[str], Number],
    wanted: str,
    accepts: Callable[[Number], bool] = lambda _: True,
) -> Number:
    value = read_number(text, kind, accepts)
    if value is None:
        raise UsageError(f"{flag} takes {wanted}, not {text!r}")
    return value


def _switch(flag: str, text: str) -> bool:
    return _number(flag, text, _whole, "0 or 1", lambda n: n in (0, 1)) == 1


def _svm_option(flag: str, text: str) -> dict[str, Any]:
    """The option of `WeightedSVC` that a flag sets. Some flags are only checked."""
    if flag in _POSITIVE_OPTIONS:
        value = _number(flag, text, float, "a number above 0", lambda x: x > 0)
        return {_POSITIVE_OPTIONS[flag]: value}
    if flag == "-t":
        number = _number(flag, text, _whole, "0 to 4", lambda n: 0 <= n < len(KERNELS))
        return {"kernel": list(KERNELS)[number]}
    if flag == "-d":
        wanted = f"a whole number from 0 to {_HIGHEST_DEGREE}"
        return {"degree": _number(flag, text, _whole, wanted, lambda n: 0 <= n <= _HIGHEST_DEGREE)}
    if flag == "-g":
        return {"gamma": _number(flag, text, float, "a number from 0 up", lambda x: x >= 0)}
    if flag == "-r":
        return {"coef0": _number(flag, text, float, "a number")}
    if flag == "-b":
        return {"probability": _switch(flag, text)}

    if flag == "-s":
        svm_type = _number(flag, text, _whole, "0")
        if svm_type != 0:
            name = _OTHER_TYPES.get(svm_type, "an unknown type")
            raise UsageError(f"-s {text} is {name}; only C-SVC (-s 0) is supported")
    elif flag == "-h":
        _switch(flag, text)
    elif flag in ("-n", "-p"):  # These are for other types of SVM, so libSVM ignores them too.
        _number(flag, text, float, "a number")
    else:
        raise UsageError(f"svm-train has no option {flag}; see pu-svm svm-train --help")
    return {}


def svm_train(argv: list[str], terminal: Terminal) -> None:
    flags, paths = _split_flags(argv, _TRAIN_USAGE)
    options = dict(_DEFAULTS)
    class_weight: dict[int, float] = {}
    n_folds = 0
    weight_path = None
    quiet = False
    for flag, text in flags:
        if flag == "-v":
            n_folds = _number(flag, text, _whole, "2 or more folds", lambda n: n >= 2)
        elif flag == "-W":
            weight_path = text
        elif flag == "-q":
            quiet = True
        elif flag.startswith("-w"):
            label = _number("-w", flag[2:], _whole, "a class label, as in -w1")
            wanted = "a number above 0 (0 would leave one class)"
            factor = _number(flag, text, float, wanted, lambda x: x > 0)
            class_weight[label] = class_weight.get(label, 1.0) * factor
        else:
            options |= _svm_option(flag, text)
    if len(paths) not in (1, 2):
        raise UsageError("give the options, then a training file, then perhaps a model file")
    data_path = paths[0]
    model_path = paths[1] if len(paths) == 2 else f"{os.path.basename(data_path)}.model"
    if not n_folds:
        check_outputs([model_path], [data_path, weight_path])

    data = LibsvmProblem.read(data_path, weight_path, options["kernel"] == "precomputed")
    svm = data.configure(options, class_weight)
    if n_folds:
        terminal.say(f"Cross Validation Accuracy = {100 * data.cross_validate(svm, n_folds):g}%")
        return
    model = data.train(svm)
    write_libsvm_model(model, model_path)
    if not quiet:
        terminal.say(f"#iter = {svm.n_iter_[0]}, rho = {model.rho:f}")
        terminal.say(f"Total nSV = {len(model.coef)}")


def svm_predict(argv: list[str], terminal: Terminal) -> None:
    flags, paths = _split_flags(argv, _PREDICT_USAGE)
    with_probabilities = quiet = False
    for flag, text in flags:
        if flag == "-b":
            with_probabilities = _switch(flag, text)
        elif flag == "-q":
            quiet = True
        else:
            raise UsageError(f"svm-predict has no option {flag}; it takes -b and -q")
    if len(paths) != 3:
        raise UsageError("give the options, then a test file, a model file and an output file")
    data_path, model_path, output_path = paths
    check_outputs([output_path], [data_path, model_path])
    model = read_libsvm_model(model_path)
    if with_probabilities and model.platt is None:
        raise InputError(f"{model_path}: has no probabilities; train it with -b 1")
    platt = model.platt if with_probabilities else None

    n_right = n_rows = 0  # Only the rows that have a label count.
    with open_output(output_path) as stream:
        if platt:
            print("labels", *model.labels, file=stream)
        for labels, values in decisions(model, data_path):
            if platt:
                slope, offset = platt
                first = expit(-(slope * values + offset))  # This is the first label's probability.
                first = first.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
                predicted = np.where(first >= 0.5, *model.labels)
                pairs = zip(predicted.tolist(), first.tolist(), strict=True)
                stream.write("".join(f"{label} {p:g} {1 - p:g}\n" for label, p in pairs))
            else:
                predicted = np.where(values > 0, *model.labels)
                stream.write("".join(f"{label}\n" for label in predicted.tolist()))
            n_right += int((predicted == labels).sum())
            n_rows += int((~np.isnan(labels)).sum())
    if n_rows and not quiet and output_path != "-":
        terminal.say(
            f"Accuracy = {100 * n_right / n_rows:g}% ({n_right}/{n_rows}) (classification)"
        )


def svm_scale(argv: list[str], terminal: Terminal) -> None:
    flags, paths = _split_flags(argv, _SCALE_USAGE)
    limits = {"-l": -1.0, "-u": 1.0}
    label_limits = []
    files = {}
    for flag, text in flags:
        if flag in limits:
            limits[flag] = _number(flag, text, float, "a number")
        elif flag == "-y":
            label_limits.append(_number(flag, text, float, "two numbers"))
        elif flag in ("-s", "-r"):
            files[flag] = text
        else:
            raise UsageError(f"svm-scale has no option {flag}; it takes -l, -u, -y, -s and -r")
    if len(paths) != 1:
        raise UsageError("give the options, then one data file; the scaled rows are printed")
    if len(files) > 1:
        raise UsageError("give either -s or -r")
    of_features = limits["-l"], limits["-u"]
    of_labels = (label_limits[-2], label_limits[-1]) if label_limits else None
    if any(lower >= upper for lower, upper in filter(None, [of_features, of_labels])):
        raise UsageError("a lower limit must be below its upper limit")
    check_outputs([files.get("-s")], paths)

    source = Source(paths[0])
    scaling = Scaling.learn(source, of_features, of_labels)
    if "-r" in files:
        scaling = scaling.restored(Source(files["-r"]))
    if "-s" in files:
        scaling.save(files["-s"])
    with open_output("-") as stream:
        stream.writelines(scaling.scaled_lines(source))


COMMANDS = {"svm-train": svm_train, "svm-predict": svm_predict, "svm-scale": svm_scale}
