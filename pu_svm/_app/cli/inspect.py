"""pu-svm inspect"""

from argparse import Namespace

from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.jobs.facts import model_facts, strongest_features
from pu_svm._app.report import phrases
from pu_svm._storage.model_file import load


def run(args: Namespace, terminal: Terminal) -> None:
    model = load(args.model)
    facts = model_facts(model)
    facts["strongest_features"] = strongest_features(model, 10)
    terminal.table(*phrases.setting_table(facts))
    if columns := facts.get("columns"):
        rows = (
            [c["name"], c["role"], " to ".join(map(phrases.number, c["range"] or ())), c["reason"]]
            for c in columns
        )
        terminal.table(["Column", "Role", "Range in training", ""], rows)
    terminal.say("\n".join(phrases.preparation(facts)))
    if features := facts["strongest_features"]:
        terminal.say()
        terminal.table(
            ["Strongest features", "Weight"],
            ([f["feature"], f"{f['weight']:+.3g}"] for f in features),
        )
    if facts["summary"]:
        terminal.say(facts["summary"])
    terminal.json(facts)
