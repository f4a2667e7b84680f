"""The classifiers under the method, behind one protocol. They know nothing of c."""
