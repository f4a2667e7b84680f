"""Saved models, in our own format and in libSVM's."""
