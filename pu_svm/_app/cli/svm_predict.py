"""The svm-predict command, which writes and prints what libSVM's does."""

import numpy as np
from scipy.special import expit

from pu_svm._app.cli.errors import UsageError
from pu_svm._app.cli.libsvm_flags import split_flags, switch
from pu_svm._app.cli.output import check_outputs, open_output
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.jobs.libsvm_tools import decisions
from pu_svm._svm.libsvm_model import read_libsvm_model
from pu_svm.exceptions import InputError

USAGE = """usage: pu-svm svm-predict [options] TEST_FILE MODEL_FILE OUTPUT_FILE

Classify with a two-class C-SVC in libSVM's model format.

  -b 0|1  also write probabilities; default 0
  -q      print nothing"""

_LEAST_PROBABILITY = 1e-7  # as in libSVM's output


def run(argv: list[str], terminal: Terminal) -> None:
    flags, paths = split_flags(argv, USAGE)
    with_probabilities = quiet = False
    for flag, text in flags:
        if flag == "-b":
            with_probabilities = switch(flag, text)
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

    n_right = n_rows = 0  # of those that have a label
    with open_output(output_path) as stream:
        if platt:
            print("labels", *model.labels, file=stream)
        for labels, values in decisions(model, data_path):
            if platt:
                first = expit(-(platt[0] * values + platt[1]))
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
