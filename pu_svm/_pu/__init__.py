"""Learning from positive and unlabeled rows."""
