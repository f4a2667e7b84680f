"""The time and memory that pu_svm takes. Run `python -m benchmarks.NAME` on an idle machine."""
