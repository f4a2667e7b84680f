"""Writing a report from a template. Users' text is escaped, and its control codes spelt out."""

import base64
import io
from collections.abc import Callable
from typing import Any

from pu_svm import __version__
from pu_svm._extras import require
from pu_svm._io.atomic import write_text
from pu_svm._io.messages import printable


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


def render(path: str, template: str, **context: Any) -> None:
    """`template` is a file of this package that extends report_base.html."""
    jinja = require("jinja2", "plot")
    environment = jinja.Environment(
        loader=jinja.PackageLoader("pu_svm", "_cli"),
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja.StrictUndefined,
    )
    page = environment.get_template(template).render(version=__version__, **context)
    with write_text(path) as stream:
        stream.write(page)
