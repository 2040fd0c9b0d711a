"""Self-contained HTML pages: the templates, and pictures and charts to embed in them."""

from __future__ import annotations

import io
from base64 import b64encode
from pathlib import Path

import cv2
import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uw_detector import __version__
from uw_detector.support.arrays import Image
from uw_detector.support.files import replacing

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#7a7a00")
JPEG_QUALITY = 85


class Chart:
    """Draw on `axes`. Names go in `legend`, which the page sets as text beneath the chart."""

    def __init__(self, title: str, x_label: str, y_label: str) -> None:
        self.title = title
        self.legend: list[tuple[str, str]] = []
        self._figure = Figure((5, 3.4), layout="constrained")
        self.axes: Axes = self._figure.add_subplot(xlabel=x_label, ylabel=y_label, axisbelow=True)
        self.axes.grid(color="#e4e8ec")
        self.axes.spines[["top", "right"]].set_visible(False)

    def series(self, name: str, colour: str | None = None) -> str:
        """Adds a name to the legend, and returns the colour to draw it in."""
        colour = colour or COLOURS[len(self.legend) % len(COLOURS)]
        self.legend.append((name, colour))
        return colour

    @property
    def uri(self) -> str:
        svg = io.BytesIO()
        with matplotlib.rc_context({"svg.hashsalt": "uw_detector"}):
            self._figure.savefig(svg, format="svg", metadata={"Date": None})
        return _data_uri("image/svg+xml", svg.getvalue())


def image_uri(image: Image) -> str:
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return _data_uri("image/jpeg", jpeg.tobytes())


def write_page(path: Path, template: Path, **values: object) -> None:
    """`template` is a file that extends page.html. Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["image_uri"] = image_uri
    page = environment.get_template(template.name).render(version=__version__, **values)
    with replacing(path) as scratch:
        scratch.write_text(page, "utf-8", "replace")


def _data_uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"
