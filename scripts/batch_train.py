"""Train a model for each class of the known rows against one pile, and list what each one finds.

python scripts/batch_train.py known.csv pile.csv --by topic --out models
"""

import argparse

from pu_svm import discover_each


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("known", help="the known rows or their ids, with a column of classes")
    parser.add_argument("pile", help="the unlabeled rows")
    parser.add_argument("--by", required=True, help="the column of classes")
    parser.add_argument("--out", required=True, help="the folder for the models")
    args = parser.parse_args(argv)

    each = discover_each(positive=args.known, unlabeled=args.pile, by=args.by, top=5, save=args.out)
    for line in each.classes.to_pylist():
        outcome = line["error"] or f"{line['low']:.0f} to {line['high']:.0f} hidden"
        print(f"{line[args.by]}: {outcome}")


if __name__ == "__main__":
    main()
