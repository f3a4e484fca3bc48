"""Decision trees: ID3, C4.5, CHAID and CART."""

from bosket.tree._c45 import C45Classifier
from bosket.tree._cart import DecisionTreeClassifier, DecisionTreeRegressor
from bosket.tree._chaid import CHAIDClassifier, CHAIDRegressor
from bosket.tree._id3 import ID3Classifier
from bosket.tree._views import export_text, plot_tree

__all__ = [
    "C45Classifier",
    "CHAIDClassifier",
    "CHAIDRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ID3Classifier",
    "export_text",
    "plot_tree",
]
