import inspect
import warnings


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, and point to the line that called into this package, however deep the call went."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "pu_svm":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
