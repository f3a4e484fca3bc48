import io
from typing import Any

from matplotlib import pyplot
from matplotlib.axes import Axes

from bosket.analysis._report._parts import Picture

_DPI = 144


def picture_of(ax: Axes, caption: str) -> Picture:
    figure: Any = ax.figure
    figure.savefig(png := io.BytesIO(), format="png", dpi=_DPI, facecolor="white")
    pyplot.close(figure)
    width, height = (round(96 * inches) for inches in figure.get_size_inches())
    return Picture(png.getvalue(), width, height, caption)
