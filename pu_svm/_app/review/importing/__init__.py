"""Putting records into a review, at the start and later, with the verdicts that they bring."""
