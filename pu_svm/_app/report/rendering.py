"""Figures as text, pictures and templates, for the reports, the page and the terminal."""

import base64
import io
import math
from functools import cache
from typing import TYPE_CHECKING

from pu_svm import __version__
from pu_svm._base.messages import count_of, import_extra, printable

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure


def percent(share: float) -> str:
    """A share that the user chose, such as a target recall, with no rounding."""
    return f"{100 * share:g}%"


def date_of(time: str) -> str:
    """The date in an ISO time."""
    return time[:10]


def kappa_text(kappa: float) -> str:
    """Kappa is undefined if both reviewers gave one and the same verdict throughout."""
    return "undefined" if math.isnan(kappa) else f"{kappa:.2f}"


def require_extras() -> None:
    """Fail now if a report cannot be made, rather than after the work that it reports."""
    import_extra("matplotlib", "plot")
    import_extra("jinja2", "plot")


def new_figure(inches: tuple[float, float] = (5.2, 3.6)) -> "Figure":
    return import_extra("matplotlib.figure", "plot").Figure(inches, layout="constrained")


def as_image(figure: "Figure") -> str:
    """The source of an HTML image that shows the figure."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=170)
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


@cache
def environment(*packages: str) -> "Environment":
    """The templates of these subpackages, with the filters that they share.

    Users' text is escaped, and its control codes are spelt out.
    """
    jinja = import_extra("jinja2", "plot")
    loaders = [jinja.PackageLoader("pu_svm._app", f"{name}/templates") for name in packages]
    templates = jinja.Environment(
        loader=jinja.ChoiceLoader(loaders),
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja.StrictUndefined,
    )
    templates.filters |= {
        "number": "{:,.0f}".format,
        "of": count_of,
        "percent": percent,
        "kappa": kappa_text,
        "minute": lambda time: f"{date_of(time)} {time[11:16]} UTC",
    }
    templates.globals["version"] = __version__
    return templates


def render(name: str, /, **context: object) -> str:
    return environment("report").get_template(name).render(context)
