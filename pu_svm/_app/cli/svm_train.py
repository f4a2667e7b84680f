"""The svm-train command: libSVM's flags, turned into the options of `WeightedSVC`."""

import os
from typing import Any

from pu_svm._app.cli.errors import UsageError
from pu_svm._app.cli.libsvm_flags import convert, split_flags, switch, whole
from pu_svm._app.cli.output import check_outputs
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.jobs.libsvm_tools import LibsvmProblem
from pu_svm._svm.libsvm_model import KERNELS, write_libsvm_model

USAGE = """usage: pu-svm svm-train [options] TRAINING_FILE [MODEL_FILE]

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

_OTHER_TYPES = {1: "nu-SVC", 2: "one-class SVM", 3: "epsilon-SVR", 4: "nu-SVR"}
_ABOVE_ZERO = (float, "a number above 0", lambda value: value > 0)
_FROM_ZERO = (float, "a number from 0 up", lambda value: value >= 0)
_CLASS_FACTOR = (float, "a number above 0 (0 would leave one class)", lambda value: value > 0)
_ANY_NUMBER = (float, "a number", lambda value: True)
_NUMBERS: dict[str, tuple[str, Any]] = {
    "-d": ("degree", (whole, "a whole number from 0 to 10000", lambda value: 0 <= value <= 10_000)),
    "-g": ("gamma", _FROM_ZERO),
    "-r": ("coef0", _ANY_NUMBER),
    "-c": ("C", _ABOVE_ZERO),
    "-m": ("cache_size", _ABOVE_ZERO),
    "-e": ("tol", _ABOVE_ZERO),
}


def run(argv: list[str], terminal: Terminal) -> None:
    flags, paths = split_flags(argv, USAGE)
    options: dict[str, Any] = {"kernel": "rbf", "gamma": 0.0, "cache_size": 100}
    class_weight: dict[int, float] = {}
    n_folds, weight_path, quiet = 0, None, False
    for flag, text in flags:
        if flag in _NUMBERS:
            name, rule = _NUMBERS[flag]
            options[name] = convert(flag, text, *rule)
        elif flag == "-t":
            number = convert(flag, text, whole, "0 to 4", range(len(KERNELS)).__contains__)
            options["kernel"] = list(KERNELS)[number]
        elif flag == "-s":
            if number := convert(flag, text, whole, "0", lambda value: True):
                other = _OTHER_TYPES.get(number, "an unknown type")
                raise UsageError(f"-s {text} is {other}; only C-SVC (-s 0) is supported")
        elif flag == "-b":
            options["probability"] = switch(flag, text)
        elif flag == "-h":
            switch(flag, text)
        elif flag in ("-n", "-p"):  # of other SVM types; C-SVC has no use for them in libSVM either
            convert(flag, text, *_ANY_NUMBER)
        elif flag == "-v":
            n_folds = convert(flag, text, whole, "2 or more folds", lambda value: value >= 2)
        elif flag == "-W":
            weight_path = text
        elif flag == "-q":
            quiet = True
        elif flag.startswith("-w"):
            label = convert("-w", flag[2:], whole, "a class label, as in -w1", lambda value: True)
            class_weight[label] = class_weight.get(label, 1.0) * convert(flag, text, *_CLASS_FACTOR)
        else:
            raise UsageError(f"svm-train has no option {flag}; see pu-svm svm-train --help")
    if len(paths) not in (1, 2):
        raise UsageError("give the options, then a training file, then perhaps a model file")
    model_path = paths[1] if len(paths) == 2 else f"{os.path.basename(paths[0])}.model"
    if not n_folds:
        check_outputs([model_path], [paths[0], weight_path])

    data = LibsvmProblem.read(paths[0], weight_path, options["kernel"] == "precomputed")
    svm = data.configure(options, class_weight)
    if n_folds:
        terminal.say(f"Cross Validation Accuracy = {100 * data.cross_validate(svm, n_folds):g}%")
        return
    model = data.train(svm)
    write_libsvm_model(model, model_path)
    if not quiet:
        terminal.say(
            f"#iter = {svm.n_iter_[0]}, rho = {model.rho:f}\nTotal nSV = {len(model.coef)}"
        )
