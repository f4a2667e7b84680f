"""How many positives are left, and when to stop."""
