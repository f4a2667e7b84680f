"""pu-svm inspect"""

from argparse import Namespace

from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.jobs.facts import model_facts, strongest_features
from pu_svm._app.report import phrases
from pu_svm._base.types import Facts
from pu_svm._storage.model_file import load

_N_FEATURES_SHOWN = 10  # of each sign


def _column_line(column: Facts) -> list[str]:
    ends = " to ".join(phrases.number(end) for end in column["range"] or ())
    return [column["name"], column["role"], ends, column["reason"]]


def run(args: Namespace, terminal: Terminal) -> None:
    model = load(args.model)
    features = strongest_features(model, _N_FEATURES_SHOWN)
    facts: Facts = model_facts(model) | {"strongest_features": features}
    terminal.table(*phrases.setting_table(facts))
    if facts.get("columns"):
        lines = [_column_line(column) for column in facts["columns"]]
        terminal.table(["Column", "Role", "Range in training", ""], lines)
    terminal.say("\n".join(phrases.preparation(facts)))
    if features:
        terminal.say()
        lines = [[item["feature"], f"{item['weight']:+.3g}"] for item in features]
        terminal.table(["Strongest features", "Weight"], lines)
    if facts["summary"]:
        terminal.say(facts["summary"])
    terminal.json(facts)
