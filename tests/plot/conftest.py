import pytest
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    """Axes that belong to no window, and must still draw when the test is over."""
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()
