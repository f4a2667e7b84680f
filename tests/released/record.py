"""Records a release: its interface, the examples of its manual, and pickles with their scores.

Of the interface, it records only the names that the release's manual showed. Run it once for each
release, with that release built in a checkout of its own:

    PYTHONPATH=CHECKOUT:tests python tests/released/record.py COMMIT
"""

import dataclasses
import inspect
import json
import lzma
import pickle
import re
import sys
import tempfile
import warnings
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import pu_svm

from released import usage
from released.usage import FRAME, REVIEWED, S, X, Y

HERE = Path(__file__).resolve().parent
TWO_FILES = "--positive p.csv --unlabeled u.csv"
COMMANDS = [
    f"discover {TWO_FILES} -o out.csv --keep a --reasons 2 --top 20 --save m --json",
    "discover t.csv --ignore truth -o out.csv --scenario case-control --learner svm --json",
    f"train {TWO_FILES} -o trees --learner trees --json",
    "inspect m --json",
    "predict m u.csv -o out.csv --keep b --reasons 1 --json",
    "evaluate m t.csv --truth truth --json",
    f"evaluate m {TWO_FILES} --json",
    "svm-train -q t.svm svm.model",
    "svm-predict -q t.svm svm.model svm.out",
    f"review start r {TWO_FILES} --json",
    "review next r -n 3 --reasons 2 -o out.csv --json",
    "review record r ann.csv --reviewer ann --json",
    "review next r --second-opinion --reviewer bob -o out.csv --json",
    "review record r bob.csv --reviewer bob --json",
    "review disagreements r -o out.csv --json",
    "review record r bob.csv --reviewer ann --settle --json",
    "review undo r --reviewer ann --json",
    "review audit r --plan --json",
    "review audit r -n 20 -o out.csv --json",
    "review audit r --resume -o out.csv --json",
    "review status r --json",
    "review audit r --close --json",
    "review add r more.csv --json",
    *(f"review export r {what}-o out.csv --json" for what in ("", "--found ", "--log ", "--all ")),
    "review export r --duplicates -o out.csv --json",
    "review duplicates r --json",
    "review flow r --json",
    "review report r -o r.html --json",
    "review simulate t.csv --truth truth --ignore label -n 100 -o out.csv --json",
    "review",
    "review next r -n 0",
    "review status absent",
    "review status p.csv",
    "review record r u.csv",
    f"review start r {TWO_FILES}",
    "review export r -o nowhere/out.csv",
]
# Under these keys stand the names of columns, learners or people, which follow from the data.
NAMED_BY_DATA = re.compile(r"(roles|reviewers|weights|learners|importances)\.")
# These take or give private types, so no program can rely on them.
INTERNAL = {"Discovery", "Flow", "Review", "ReviewStatus", "features_of", "tally", "result_"}
METHODS = [
    "margin", "decision_function", "predict", "predict_proba", "predict_hidden_proba",
    "predict_label_proba", "predict_ratio",
]  # fmt: skip


def public_names(thing):
    return [name for name in dir(thing) if not name.startswith("_") and name not in INTERNAL]


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("pu_svm")


def signatures():
    names = [f"pu_svm:{name}" for name in pu_svm.__all__]
    for module in ("pu_svm.metrics", "pu_svm.plots"):
        members = vars(usage.find(module)).items()
        own = [name for name, value in members if getattr(value, "__module__", "") == module]
        names += [f"{module}:{name}" for name in own if not name.startswith("_")]
    for name in names:
        found = usage.find(name)
        if found.__name__ not in INTERNAL:
            yield name, usage.parameters(found)
        for method in public_names(found) if inspect.isclass(found) else ():
            value = getattr(found, method)
            if callable(value) and is_ours(value) and not method.endswith("_request"):
                yield f"{name}:{method}", usage.parameters(value)


def attributes(thing):
    """The type of each attribute, or None where the type is a private one."""
    values = {name: getattr(thing, name) for name in public_names(thing) if hasattr(thing, name)}
    private = {name for name, value in values.items() if is_ours(type(value))}
    return {
        name: None if name in private or value is None else usage.type_name(value)
        for name, value in values.items()
        if not inspect.isroutine(value)
    }


def flags(command):
    """The flags and choices in a command's help, and the same for each command under it."""
    with redirect_stdout(StringIO()) as printed:
        usage.main([*command.split(), "--help"])
    text = printed.getvalue()
    choices = [word for group in re.findall(r"\{(\S+)\}", text) for word in group.split(",")]
    if command:
        yield command, sorted({*re.findall(r"(?<![\w-])--?[a-zA-Z][-\w]*", text), *choices})
    for name in re.findall(r"^    ([a-z][-a-z]+)", text.partition("commands:")[2], re.MULTILINE):
        yield from flags(f"{command} {name}".strip())


def interface():
    usage.write_inputs()
    commands = {line: usage.run(line) for line in COMMANDS}
    for outcome in commands.values():
        if "keys" in outcome:
            outcome["keys"] = [key for key in outcome["keys"] if not NAMED_BY_DATA.match(key)]
    listings, objects = usage.results()
    model = pu_svm.fit_files(positive="p.csv", unlabeled="u.csv")
    fitted = [name for name in public_names(model.estimator) if name.endswith("_")]
    errors = vars(usage.find("pu_svm.exceptions")).items()
    return {
        "names": pu_svm.__all__,
        "signatures": dict(signatures()),
        "exceptions": {
            f"pu_svm.exceptions:{name}": [base.__name__ for base in kind.__mro__[1:-3]]
            for name, kind in errors
            if inspect.isclass(kind) and not name.startswith("_")
        },
        "attributes": {name: attributes(fit()) for name, fit in usage.FITS.items()},
        "file model": [*attributes(model), *(name for name in fitted if hasattr(model, name))],
        "results": {name: attributes(thing) for name, thing in objects.items()},
        "fields": {
            name: [field.name for field in dataclasses.fields(thing)]
            for name, thing in objects.items()
            if dataclasses.is_dataclass(thing)
        },
        "listings": {name: list(listing) for name, listing in listings.items()},
        "flags": dict(flags("")),
        "commands": commands,
    }


def manual_pages():
    checkout = Path(pu_svm.__file__).parents[1]
    return [checkout / "README.md", *checkout.glob("docs/*.md")]


def shown_in(manual, record):
    """The record, without the names, flags and keys that the manual's text does not hold."""
    words = set(re.findall(r"[-\w]+", manual))

    def shown(names):
        kept = [name for name in names if re.split("[:.]", name)[-1] in words]
        return {name: names[name] for name in kept} if isinstance(names, dict) else kept

    for section in record.keys() & {"names", "signatures", "exceptions", "file model"}:
        record[section] = shown(record[section])
    for section in record.keys() & {"attributes", "results", "fields", "flags"}:
        record[section] = {owner: shown(names) for owner, names in record[section].items()}
    for outcome in record["commands"].values():
        if "keys" in outcome:
            outcome["keys"] = shown(outcome["keys"])
    return record


def write_interface(path):
    manual = "\n".join(page.read_text(encoding="utf-8") for page in manual_pages())
    write_record(path, shown_in(manual, interface()))


def write_record(path, record):
    """One line for each entry, so that the file can be read."""
    parts = []
    for title, entries in record.items():
        if isinstance(entries, dict):
            lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
            parts.append(f' "{title}": {{\n' + ",\n".join(lines) + "\n }")
        else:
            parts.append(f' "{title}": {json.dumps(entries)}')
    path.write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")


def write_manual(folder):
    folder.mkdir()
    for page in manual_pages():
        text = page.read_text(encoding="utf-8")
        if blocks := re.findall(r"^```(?:python|sh)\n.*?^```$", text, re.MULTILINE | re.DOTALL):
            (folder / page.name).write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


def columns():
    rng = np.random.default_rng(0)
    plain = ["the", "river", "stone", "cloud", "table", "green", "walks", "under", "seven", "maps"]
    topics = (["tax", "loan", "bank", "rate"], ["bee", "hive", "pollen", "honey"])
    return {
        "a": np.where(rng.random(len(Y)) < 0.05, np.nan, X[:, 0]).tolist(),
        "b": np.exp(X[:, 1]).tolist(),
        "colour": [["red", "blue", "grey"][y + rng.integers(2)] for y in Y],
        "city": [f"town{20 * y + rng.integers(25)}" for y in Y],
        "day": [f"2020-0{1 + 3 * y + rng.integers(5)}-1{rng.integers(9)}" for y in Y],
        "abstract": [" ".join(rng.choice(plain + topics[y], 12)) for y in Y],
        "embedding": (X @ rng.normal(size=(4, 8))).tolist(),
        "sequence": ["".join(rng.choice([*"ACDEFGHIKLMNPQRSTVWY", *"LLVV" * y], 60)) for y in Y],
    }


def models():
    """Each model's name, a function that fits it, and the rows that it is to score."""
    table = columns()
    words = TfidfVectorizer().fit_transform(table["abstract"])
    both = sparse.hstack([X, words], format="csr")
    estimators = {
        "WeightedSVC": (pu_svm.WeightedSVC(probability=True), X),
        "WeightedSVC-rbf-sparse": (pu_svm.WeightedSVC(kernel="rbf"), words),
        "WeightedSVC-nystroem": (pu_svm.WeightedSVC(kernel="rbf", nystroem=10), X),
        "PUClassifier": (pu_svm.PUClassifier(LogisticRegression()), X),
        "BiasedSVC": (pu_svm.BiasedSVC([1], [2], verbose=False), X),
        "PUSVC-paper": (pu_svm.PUSVC.paper(), X),
        "PUSVC-rbf-isotonic": (pu_svm.PUSVC(kernel="rbf", calibration="isotonic"), X),
    }
    kinds = [pu_svm.PUSVC, pu_svm.PUEnsemble]
    for kind in kinds:
        name = kind.__name__
        estimators |= {
            name: (kind(), X),
            f"{name}-text": (kind(), words),
            f"{name}-table-and-text": (kind(), both),
            f"{name}-case-control": (kind(scenario="case_control"), X),
            f"{name}-case-control-prior": (kind(scenario="case_control", prior=0.2), X),
        }
        yield f"{name}-verdicts", kind().fit(X, S, reviewed=REVIEWED), X[:6]
    for name, (estimator, rows) in estimators.items():
        yield name, estimator.fit(rows, Y if "Weighted" in name else S), rows[:6]

    shapes = {
        "numbers": ["a", "b"],
        "categories": ["a", "colour", "city", "day"],
        "text": ["abstract"],
        "vectors": ["embedding"],
        "sequences": ["sequence"],
        "mixed": [*table],
    }
    bits = np.random.default_rng(1).random((len(Y), 120)) < 0.1 + 0.1 * Y[:, None]
    counts = np.random.default_rng(2).poisson(0.1 + 0.2 * Y[:, None], (len(Y), 120))
    for kind in kinds:
        estimator = None if kind is pu_svm.PUSVC else kind()
        for shape, names in shapes.items():
            rows = {name: table[name] for name in names}
            pd.DataFrame(rows).assign(label=S).to_parquet("rows.parquet", index=False)
            model = pu_svm.fit_files("rows.parquet", estimator=estimator)
            yield f"FileModel-{kind.__name__}-{shape}", model, {k: v[:6] for k, v in rows.items()}
        for shape, matrix in (("sparse", words), ("bits", 1.0 * bits), ("counts", 1.0 * counts)):
            dump_svmlight_file(matrix, S, "rows.svm", zero_based=False)
            model = pu_svm.fit_files("rows.svm", estimator=estimator)
            yield f"FileModel-{kind.__name__}-{shape}", model, sparse.csr_matrix(matrix[:6])
    dump_svmlight_file(words, S, "rows.svm", zero_based=False)
    model = pu_svm.fit_files("rows.svm", estimator=pu_svm.PUSVC(kernel="rbf"))
    yield "FileModel-PUSVC-rbf-unseen-features", model, sparse.hstack([words, X], format="csr")[:6]
    given, rows = {"positive": FRAME[S == 1], "unlabeled": FRAME[S == 0]}, FRAME[:6].to_dict("list")
    yield "FileModel-PUSVC-unprepared", pu_svm.fit_files(**given, prepare=False), rows
    own = pu_svm.PUClassifier(LogisticRegression())
    yield "FileModel-PUClassifier", pu_svm.fit_files(**given, estimator=own), rows


def scores(model, rows):
    for method in METHODS:
        try:
            yield method, getattr(model, method)(rows).tolist()
        except AttributeError:  # the model lacks the method, or the prior that it needs
            continue


def write_pickles(folder):
    """Each file holds an object's own pickle, and beside it plain values to compare with."""

    def write(name, pickled, **expected):
        (folder / f"{name}.pkl.xz").write_bytes(lzma.compress(pickle.dumps((pickled, expected))))

    folder.mkdir()
    for name, model, rows in models():
        fresh = pickle.dumps(model)
        names = [name for name in ("c_", "prior_", "n_hidden_") if hasattr(model, name)]
        expected = {
            "rows": rows.toarray() if sparse.issparse(rows) else rows,
            "is_sparse": sparse.issparse(rows),
            "scores": dict(scores(model, rows)),
            "attributes": {name: float(getattr(model, name)) for name in names},
        }
        write(f"model-{name}", fresh, **expected)
        if name.endswith(("mixed", "PUSVC-bits", "unseen-features")) and "FileModel" in name:
            # A model that has been used may hold caches.
            model.summary()
            model.reasons(rows)
            write(f"model-{name}-used", pickle.dumps(model), **expected)
    unfitted = [pu_svm.WeightedSVC(C=2), pu_svm.PUSVC(C=2), pu_svm.BiasedSVC([1], [2])]
    unfitted.append(pu_svm.PUClassifier(LogisticRegression(), cv=3))
    unfitted.append(pu_svm.PUEnsemble(["svm", "logistic"]))
    for estimator in unfitted:
        options = {k: v for k, v in estimator.get_params().items() if k != "estimator"}
        write(f"unfitted-{type(estimator).__name__}", pickle.dumps(estimator), options=options)


if __name__ == "__main__":
    commit = sys.argv[1]
    writers = {
        HERE / f"{commit}.json": write_interface,
        HERE / f"{commit}-manual": write_manual,
        HERE.parent / "fixtures" / f"{commit}-pickles": write_pickles,
    }
    warnings.simplefilter("ignore")
    for path, write in writers.items():
        if not path.exists():  # a record is never made again
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                write(path)
