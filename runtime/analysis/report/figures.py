"""The look of a report's figures."""

import base64
import io
import re
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

matplotlib.rc("text", parse_math=False)  # a $ in a user's label is a dollar sign
matplotlib.rc("axes.spines", top=False, right=False)
matplotlib.rc("grid", alpha=0.3)
matplotlib.rc("svg", fonttype="none")  # text stays text, to be edited for a paper


@dataclass(frozen=True)
class Picture:
    file_name: str
    data: bytes
    svg: bytes | None = None
    caption: str = ""

    @property
    def url(self) -> str:
        kind = self.file_name.rpartition(".")[2]
        return f"data:image/{kind};base64,{base64.b64encode(self.data).decode()}"


def new_figure() -> Figure:
    return Figure(figsize=(6.4, 4), dpi=110, layout="tight")


def new_axes(title: str, x_label: str, y_label: str) -> Axes:
    axes = new_figure().add_subplot(title=title, xlabel=x_label, ylabel=y_label)
    axes.grid()
    return axes


def picture(name: str, figure: Figure | SubFigure) -> Picture:
    assert isinstance(figure, Figure)
    png, svg = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png")
    figure.set_layout_engine("none")  # it is laid out now, and that is half the work
    figure.savefig(svg, format="svg")
    return Picture(re.sub(r"[^\w-]", "_", name) + ".png", png.getvalue(), svg.getvalue())
