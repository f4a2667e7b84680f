"""Small programs that use the package. `record.py` notes what a release gave, and tests compare."""

import importlib
import inspect
import json
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import pu_svm
from pu_svm.__main__ import main

from samples import pu_blobs

X, S, Y = pu_blobs(200)
FRAME = pd.DataFrame(X, columns=[*"abcd"])
TABLE = FRAME.assign(id=[f"r{k}" for k in range(len(S))])
REVIEWED = np.where((S == 0) & (np.arange(len(S)) < 30), 2 * Y - 1, 0)
READING = ("format", "sheet", "encoding", "delimiter", "decimal", "header", "missing", "date_order")
FITS = {
    "linear SVM": lambda: pu_svm.WeightedSVC(probability=True).fit(FRAME, Y),
    "kernel SVM": lambda: pu_svm.WeightedSVC(kernel="rbf").fit(X, Y),
    "default": lambda: pu_svm.PUSVC().fit(FRAME, S),
    "reviewed": lambda: pu_svm.PUSVC.paper().fit(X, S, reviewed=REVIEWED),
    "no prior": lambda: pu_svm.PUSVC(scenario="case_control").fit(X, S),
    "any classifier": lambda: pu_svm.PUClassifier(LogisticRegression()).fit(X, S),
    "biased": lambda: pu_svm.BiasedSVC([1], [2], verbose=False).fit(X, S),
    "ensemble": lambda: pu_svm.PUEnsemble().fit(FRAME, S, reviewed=REVIEWED),
}


def find(name):
    module, *path = name.split(":")
    found = importlib.import_module(module)
    for part in path:
        found = getattr(found, part)
    return found


def parameters(function):
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def type_name(value):
    return "float" if isinstance(value, float) else type(value).__name__


def json_keys(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in json_keys(item, prefix)}
    if not isinstance(value, dict):
        return set()
    inner = (json_keys(item, f"{prefix}{key}.") for key, item in value.items())
    return {prefix + key for key in value}.union(*inner)


def write_inputs():
    pile = TABLE[S == 0]
    TABLE[S == 1].to_csv("p.csv", index=False)
    pile.to_csv("u.csv", index=False)
    TABLE.assign(label=S, truth=Y).to_csv("t.csv", index=False)
    pile[:5].assign(id=[*"vwxyz"], a=pile["a"][:5] + 1).to_csv("more.csv", index=False)
    pile[:4][["id"]].assign(verdict=["yes", "no", "no", "unsure"]).to_csv("ann.csv", index=False)
    pile[:2][["id"]].assign(verdict="no").to_csv("bob.csv", index=False)
    Path("t.svm").write_text(
        "".join(f"{y} 1:{a} 2:{b}\n" for y, (a, b, *_) in zip(Y, X, strict=True))
    )


def run(line):
    """What a command gives: its exit code, the keys that it prints and the columns it writes."""
    Path("out.csv").unlink(missing_ok=True)
    with redirect_stdout(StringIO()) as printed:
        outcome = {"code": main(line.split())}
    if "--json" in line:
        outcome["keys"] = sorted(json_keys(json.loads(printed.getvalue())))
    if Path("out.csv").exists():
        outcome["columns"] = list(pd.read_csv("out.csv"))
    return outcome


def results():
    """What the calls of a whole job return, by name."""
    given = {"positive": TABLE[S == 1], "unlabeled": TABLE[S == 0]}
    found = pu_svm.discover(**given, learner="svm", keep="a", reasons=1)
    review = pu_svm.Review.create(None, **given, learner="svm")
    batch = review.next(4)
    review.record(batch.assign(verdict=["yes", "no", "no", "unsure"]), reviewer="ann")
    review.record(batch[:2].assign(verdict="no"), reviewer="bob")
    listings = {
        "ranked": found.ranked,
        "next": batch,
        "audit": review.audit(20),
        "waiting": review.waiting(),
        "progress": review.progress(),
        "search": review.search(),
        "history": review.history(batch),
        "second_opinions": review.second_opinions(reviewer="cy"),
        "disagreements": review.disagreements(),
        "score_chunks": next(pu_svm.score_chunks(found.model, TABLE, reasons=1)),
    }
    for what in ("positives", "found", "log", "all", "duplicates"):
        listings[f"export {what}"] = review.export(what)
    status = review.status()
    listings["undo"] = review.undo(reviewer="bob")
    listings["paragraphs"], listings["an audit's status"] = status.paragraphs(), status.audits[0]
    objects = {
        "Discovery": found,
        "top row": found.top_rows(1)[0],
        "Reason": found.model.explain(TABLE[S == 1][:1])[0][0],
        "Review": review,
        "ReviewStatus": status,
        "Audit": pu_svm.Audit.draw(np.linspace(0, 1, 50), 20, random_state=0),
    }
    return listings, objects
