"""The speed of the SVM, beside that of other libraries."""
