"""The ranking that learns from verdicts."""
