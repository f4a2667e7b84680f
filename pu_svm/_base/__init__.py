"""What every estimator shares: checks of input, folds, calibration and predictions."""
