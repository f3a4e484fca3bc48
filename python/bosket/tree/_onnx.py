"""A sum of trees as an ONNX model, in float64 throughout."""

from collections import Counter
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from bosket._config import __version__
from bosket._data import NUMERIC, Schema, as_number
from bosket._typing import Floats
from bosket.tree._binary import BinaryTree, binary_tree
from bosket.tree._decisions import merits
from bosket.tree._flat import parents
from bosket.tree._sum import HALF, Term, TreeSum

_OPSETS, _IR_VERSION = {"": 21, "ai.onnx.ml": 5}, 10
_AT_MOST, _AMONG = 0, 6  # TreeEnsemble's BRANCH_LEQ and BRANCH_MEMBER
# StringSplit strips only spaces.
_OTHER_PADDINGS = "{}\t", "{}\r", "{}\n", "{}\r\n", "{}\xa0", "\t{}", "\xa0{}"


class Graph:
    """`add` appends a node, and gives the name of its result. An input is a name or a constant."""

    def __init__(self, taken: set[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = (name for at in count() if (name := f"t{at}") not in taken)

    def add(self, operator: str, *inputs: Any, results: int = 1, **attributes: Any) -> str:
        """The name is that of the first result; `sibling` gives the second's."""
        domain = "ai.onnx.ml" if operator in ("LabelEncoder", "TreeEnsemble") else ""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        outputs = [next(self._names) for _ in range(results)]
        values = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in attributes.items()
        }
        self.nodes.append(helper.make_node(operator, names, outputs, domain=domain, **values))
        return outputs[0]

    def sibling(self) -> str:
        return str(self.nodes[-1].output[1])

    def cast(self, name: str, to: int = TensorProto.DOUBLE) -> str:
        return self.add("Cast", name, to=to)

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return str(self.constants[-1].name)


def to_onnx(trees: TreeSum) -> onnx.ModelProto:
    titles = [column["title"] for column in trees.schema]
    names = ["prediction"] + ["probabilities"] * bool(trees.first.classes)
    names += ["score"] * (trees.combination == "isolation")
    if clashes := [
        name for name, times in Counter([*titles, *names]).items() if times > 1 or not name
    ]:
        raise ValueError(
            f"ONNX cannot name column {clashes[0]!r}: it is empty, or another column or an output "
            "has it. Pass other names as feature_names."
        )
    graph, tested = Graph(set(titles)), trees.tested or [0]
    table = graph.add("Concat", *(_encoded(graph, trees.schema, at) for at in tested), axis=1)
    if trees.shares_rows:
        each = [_mixture(graph, table, tested, term) for term in trees.terms]
        answers = graph.add("Concat", *each, axis=1)
    else:
        answers = _leaf_values(graph, table, tested, trees.terms)
    outputs = _outputs(graph, trees, _combined(graph, trees, answers))

    described = []
    for name, (source, dtype, shape) in outputs.items():
        graph.nodes.append(helper.make_node("Identity", [source], [name]))
        described.append(helper.make_tensor_value_info(name, dtype, shape))
    inputs = [
        helper.make_tensor_value_info(
            title,
            TensorProto.STRING if _is_text(trees.schema, at) else TensorProto.DOUBLE,
            ["n", 1],
        )
        for at, title in enumerate(titles)
    ]
    return helper.make_model(
        helper.make_graph(graph.nodes, "bosket", inputs, described, graph.constants),
        opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="bosket",
        producer_version=__version__,
    )


def _is_text(schema: Schema, at: int) -> bool:
    if schema.kinds[at] == NUMERIC:
        return False
    types = schema.indexes[at].types if schema.levels.get(at) else {"text"}
    if "text" in types and len(types) > 1:
        raise ValueError(
            f"The categories of column {schema.names[at]!r} mix {' and '.join(sorted(types))}, "
            "while an input of ONNX has one type. Convert them to one type, and fit again."
        )
    return "text" in types


def _encoded(graph: Graph, schema: Schema, at: int) -> str:
    """The column's numbers or codes, with NaN for missing values and unseen levels."""
    column, name = schema[at], schema[at]["title"]
    if column["kind"] == "numeric":
        return graph.cast(graph.cast(name, TensorProto.FLOAT)) if column["float32"] else name
    if _is_text(schema, at):
        # A split into at most one part strips the text, and leaves no part if all is blank.
        parts = graph.add("StringSplit", name, results=2, maxsplit=0)
        padded = graph.add("Concat", parts, graph.add("Unsqueeze", name, [2]), axis=2)
        name = graph.add("Gather", padded, 0, axis=2)
        codes: dict[Any, int] = {"": -1}
        if column["levels"]:
            codes |= schema.codes_by_spelling(at) | {"": schema.indexes[at].find("")}
        known = [(text, code) for code, text in enumerate(column["levels"]) if type(text) is str]
        codes |= {pad.format(text): code for text, code in known for pad in _OTHER_PADDINGS}
        keys: Any = np.array([*codes], object)
    else:
        codes = {as_number(level): code for code, level in enumerate(column["levels"])}
        keys = np.array([*codes], float)
        if len(np.unique(keys)) < len(column["levels"]):
            raise ValueError(
                f"ONNX takes the codes of column {name!r} as float64, which cannot tell them "
                "apart. Convert them to text, and fit again."
            )
    numbers = np.array([*codes.values()], float)
    return graph.add(
        "LabelEncoder",
        name,
        keys_tensor=keys,
        values_tensor=np.where(numbers < 0, np.nan, numbers),
        default_tensor=np.array([np.nan]),
    )


def _leaf_values(graph: Graph, table: str, tested: list[int], terms: list[Term]) -> str:
    """Rows by trees by answers. A leaf of TreeEnsemble holds one number: here, its own."""
    binaries = [_with_a_test(binary_tree(term), tested[0]) for term in terms]
    sizes = [len(own.columns) for own in binaries]
    starts = np.cumsum([0, *sizes[:-1]])
    columns = np.concatenate([own.columns for own in binaries])
    is_leaf = columns < 0
    numbers = np.where(is_leaf, np.cumsum(is_leaf), np.cumsum(~is_leaf)) - 1

    def of_tests(field: str) -> Any:
        return np.concatenate([getattr(own, field) for own in binaries])[~is_leaf]

    left, right = (of_tests("children") + np.repeat(starts, sizes)[~is_leaf, None]).T
    thresholds = of_tests("thresholds")
    sets = [[*sorted(own.levels[at]), np.nan] for own in binaries for at in sorted(own.levels)]
    leaves = graph.add(
        "TreeEnsemble",
        table,
        n_targets=len(terms),
        tree_roots=numbers[starts].tolist(),
        nodes_featureids=np.searchsorted(tested, columns[~is_leaf]).tolist(),
        nodes_modes=np.where(np.isnan(thresholds), _AMONG, _AT_MOST).astype(np.uint8),
        nodes_splits=np.where(np.isnan(thresholds), 0, thresholds),
        nodes_missing_value_tracks_true=of_tests("missing_left").astype(int).tolist(),
        nodes_truenodeids=numbers[left].tolist(),
        nodes_trueleafs=is_leaf[left].astype(int).tolist(),
        nodes_falsenodeids=numbers[right].tolist(),
        nodes_falseleafs=is_leaf[right].astype(int).tolist(),
        leaf_targetids=np.repeat(np.arange(len(terms)), sizes)[is_leaf].tolist(),
        leaf_weights=np.arange(is_leaf.sum(), dtype=float),
        membership_values=np.concatenate(sets) if sets else None,
    )
    pairs = zip(terms, binaries, strict=True)
    values = np.vstack([term.outline.values[own.origins[own.columns < 0]] for term, own in pairs])
    return graph.add("Gather", values, graph.cast(leaves, TensorProto.INT64))


def _with_a_test(own: BinaryTree, column: int) -> BinaryTree:
    """TreeEnsemble has no tree that is a lone leaf."""
    if own.depth:
        return own
    children, columns = np.array([[1, 2], [-1, -1], [-1, -1]]), np.array([column, -1, -1])
    return BinaryTree(children, columns, np.zeros(3), {}, np.ones(3, bool), [], np.zeros(3, int), 1)


def _mixture(graph: Graph, table: str, tested: list[int], term: Term) -> str:
    """Rows by 1 by answers, for C4.5. A row's share of a leaf is the product of its branches'."""
    outline, above = term.outline, np.maximum(parents(term.outline.tree), 0)
    columns = outline.tree["nodes"]["column"]
    ends = [(-np.inf, np.inf)]
    for node in np.flatnonzero(columns >= 0).tolist():
        for test in outline.tests(node):
            own = test.levels
            ends.append((test.low, test.high) if own is None else (min(own) - 1, max(own)))
    low, high = np.array(ends, float).T
    value = graph.add("Gather", table, np.searchsorted(tested, columns[above]), axis=1)
    inside = graph.add(
        "And", graph.add("Greater", value, low), graph.add("LessOrEqual", value, high)
    )
    fractions = outline.weights / outline.weights[above]
    shares = graph.add("Where", graph.add("IsNaN", value), fractions, graph.cast(inside))
    while above.any():  # pointer doubling
        shares = graph.add("Mul", shares, graph.add("Gather", shares, above, axis=1))
        above = above[above]
    answers = graph.add("MatMul", shares, outline.values * (columns < 0)[:, None])
    return graph.add("Unsqueeze", answers, [1])


def _first_largest(graph: Graph, values: str, slack: float) -> str:
    least = graph.add("Sub", graph.add("ReduceMax", values, [-1]), float(slack))
    leads = graph.cast(graph.add("GreaterOrEqual", values, least), TensorProto.INT32)
    return graph.add("ArgMax", leads, axis=-1, keepdims=0)


def _combined(graph: Graph, trees: TreeSum, answers: str) -> str:
    """From rows by trees by answers to rows by answers."""
    if trees.votes:
        marks = np.eye(trees.first.values.shape[1])
        answers = graph.add("Gather", marks, _first_largest(graph, answers, trees.first.slack))
    if trees.combination != "median":
        weighted = graph.add("Mul", answers, trees.weights[:, None])
        return graph.add("ReduceSum", weighted, [1], keepdims=0)
    ascending = graph.add("TopK", answers, [len(trees.terms)], results=2, axis=1, largest=0)
    running = graph.add("CumSum", graph.add("Gather", trees.weights, graph.sibling()), 1)
    beyond = graph.add("Where", graph.add("Less", running, HALF), np.inf, ascending)
    return graph.add("ReduceMin", beyond, [1], keepdims=0)


def _outputs(graph: Graph, trees: TreeSum, mean: str) -> dict[str, tuple[str, int, list[Any]]]:
    """The source, the type and the shape of each."""
    double, outline = TensorProto.DOUBLE, trees.first
    if not outline.classes:
        value = graph.add("Squeeze", mean, [1])
        if trees.combination != "isolation":
            return {"prediction": (value, double, ["n"])}
        score = graph.add("Neg", graph.add("Pow", 0.5, graph.add("Div", value, float(trees.scale))))
        label = graph.add("Where", graph.add("Less", score, float(trees.offset)), -1, 1)
        return {"prediction": (label, TensorProto.INT64, ["n"]), "score": (score, double, ["n"])}
    if trees.combination == "samme":
        mean = graph.add("Softmax", graph.add("Mul", mean, float(trees.scale)))
    (classes,), merit = outline.classes, mean
    if outline.costs is not None:
        gains: Floats = merits(np.eye(len(classes)), outline.costs)
        merit = graph.add("MatMul", mean, gains)
    labels = np.array(classes)
    labels = labels if labels.dtype.kind in "bif" else np.array([*map(str, classes)], object)
    label = graph.add("Gather", labels, _first_largest(graph, merit, outline.slack))
    return {
        "prediction": (label, helper.np_dtype_to_tensor_dtype(labels.dtype), ["n"]),
        "probabilities": (mean, double, ["n", len(classes)]),
    }
