"""The weighted SVM. It knows nothing of PU learning."""
