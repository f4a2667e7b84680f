"""The readers, with one file for each format."""
