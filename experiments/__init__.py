"""How well pu_svm ranks, counts and stops on public data. Run `python -m experiments.NAME`."""
