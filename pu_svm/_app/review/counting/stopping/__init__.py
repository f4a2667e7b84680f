"""When a review can stop: what was read, and the rules that judge it."""
