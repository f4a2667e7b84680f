"""Piles larger than memory: chunks, samples and clusters."""
