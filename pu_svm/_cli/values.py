"""Argument types for numbers, with errors that say what was expected."""

import argparse
import math
from collections.abc import Callable
from typing import Any


def number(kind: type, wanted: str, accepts: Callable[[Any], bool], *words: str) -> Any:
    def convert(text: str) -> Any:
        if text.replace("-", "_") in words:
            return text.replace("-", "_")
        try:
            if math.isfinite(value := kind(text)) and accepts(value):
                return value
        except (ValueError, OverflowError):
            pass
        choices = " or ".join([wanted, *(word.replace("_", "-") for word in words)])
        raise argparse.ArgumentTypeError(f"expected {choices}, not {text!r}")

    return convert


def count(least: int) -> Any:
    return number(
        int, f"a whole number from {least} to {2**32 - 1}", lambda value: least <= value < 2**32
    )


def positive(*words: str) -> Any:
    return number(float, "a number above 0", lambda value: value > 0, *words)
