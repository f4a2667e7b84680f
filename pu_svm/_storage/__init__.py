"""Saved models: explicit state in and out, with a loader for each version of the format."""
