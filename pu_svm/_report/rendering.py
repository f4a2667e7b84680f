"""Filling templates. Users' text is escaped, and its control codes spelt out."""

import base64
import io
from collections.abc import Callable
from functools import cache
from typing import Any

from pu_svm import __version__
from pu_svm._extras import require
from pu_svm._io.messages import count_of, printable


def require_extras() -> None:
    """Fail before the work, rather than after it."""
    require("matplotlib", "plot")
    require("jinja2", "plot")


def picture(draw: Callable[..., Any]) -> str:
    """What `draw` puts on the axes that it is given, as the source of an image."""
    figure = require("matplotlib.figure", "plot").Figure((5.2, 3.6), layout="constrained")
    draw(figure.subplots())
    figure.savefig(image := io.BytesIO(), format="png", dpi=170)
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


@cache
def _environment() -> Any:
    jinja = require("jinja2", "plot")
    environment = jinja.Environment(
        loader=jinja.ChoiceLoader(
            [
                jinja.PackageLoader("pu_svm", f"{folder}/templates")
                for folder in ("_report", "_page")
            ]
        ),
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja.StrictUndefined,
    )
    environment.filters |= {
        "number": "{:,.0f}".format,
        "of": count_of,
        "percent": lambda share: f"{100 * share:g}%",
        "minute": lambda time: f"{time[:10]} {time[11:16]} UTC",
    }
    environment.globals["version"] = __version__
    return environment


def render(template: str, /, **context: Any) -> str:
    return _environment().get_template(template).render(context)
