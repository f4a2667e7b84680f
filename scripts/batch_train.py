"""Train one model for each file of positives against the same pile, and list what each one finds.

python scripts/batch_train.py --pile pile.csv --out models topic1.csv topic2.csv
"""

import argparse
from pathlib import Path

from pu_svm import fit_files


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("topics", nargs="+", type=Path, help="one file of positives for each topic")
    parser.add_argument("--pile", required=True, help="the unlabeled rows; may hold the positives")
    parser.add_argument("--out", required=True, type=Path, help="the folder for the models")
    args = parser.parse_args(argv)

    args.out.mkdir(parents=True, exist_ok=True)
    for topic in args.topics:
        model = fit_files(positive=topic, unlabeled=args.pile, drop_overlap=True)
        model.save(args.out / f"{topic.name}.pusvm")
        low, high = model.n_hidden_interval_
        print(f"{topic.name}: {low:.0f} to {high:.0f} hidden")


if __name__ == "__main__":
    main()
