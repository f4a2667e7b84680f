"""The jobs that start from files: train, rank, score and evaluate."""
