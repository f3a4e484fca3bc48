#include "bindings/tree.hpp"

#include <cstring>

#include "bindings/lifetime.hpp"
#include "ensemble/quantiles.hpp"
#include "tree/c45/c45.hpp"
#include "tree/cart/cart.hpp"
#include "tree/chaid/chaid.hpp"
#include "tree/explain/impurity.hpp"
#include "tree/explain/shapley.hpp"
#include "tree/grow/descent.hpp"
#include "tree/id3/id3.hpp"
#include "tree/predict/soundness.hpp"

namespace bosket {

Target target_of(const py::array& values, Index width, Index rows) {
  require(values.ndim() == 2 && values.shape(0) == rows && values.shape(1) > 0,
          "Expected a target for each row.");
  Target target = {.outputs = values.shape(1), .width = width};
  if (py::isinstance<Array<double>>(values)) {
    require(width == target.outputs, "Expected a value for each output.");
    target.numbers = static_cast<const double*>(values.data());
    return target;
  }
  require(py::isinstance<Array<Label>>(values), "Expected classes or numbers.");
  target.classes = static_cast<const Label*>(values.data());
  require(all_below(std::span(target.classes, values.size()), width), "Expected class numbers.");
  return target;
}

Queries queries_of(const py::object& rows, Index columns) {
  const auto checked = [&](const auto& table) {
    require(table.columns == columns, "The rows do not match the training rows.");
    return Queries{.table = table, .count = table.rows};
  };
  if (py::isinstance<py::array>(rows)) return checked(dense_rows_of(rows));
  return checked(rows.cast<const SparseRows&>());
}

void require_regression(const Predictor& forest) {
  for (const TreeView& tree : forest.trees) {
    require(tree.width() == 1 && !tree.sparse_width && std::ranges::min(tree.missing) >= 0,
            "Expected regression trees.");
  }
}

py::dict to_python(Tree&& tree) {
  const auto in_rows = [](Index rows, std::vector<double>& values) {
    const Index width = std::ssize(values) / rows;
    return to_numpy(std::move(values)).reshape({rows, width});
  };
  const Index nodes = std::ssize(tree.nodes), summaries = std::ssize(tree.weights);
  const auto compressed = [&] {
    const auto parts =
        py::make_tuple(to_numpy(std::move(tree.values)), to_numpy(std::move(tree.value_columns)),
                       to_numpy(std::move(tree.value_starts)));
    return py::module_::import("scipy.sparse")
        .attr("csr_array")(parts, py::make_tuple(summaries, tree.sparse_width));
  };
  const py::object values =
      tree.sparse_width ? compressed() : py::object(in_rows(summaries, tree.values));
  py::dict arrays("nodes"_a = to_numpy(std::move(tree.nodes)),
                  "missing"_a = to_numpy(std::move(tree.missing)),
                  "summary"_a = to_numpy(std::move(tree.summary)),
                  "weights"_a = to_numpy(std::move(tree.weights)), "values"_a = values,
                  "statistics"_a = in_rows(nodes, tree.statistics),
                  "step_starts"_a = to_numpy(std::move(tree.step_starts)),
                  "steps"_a = to_numpy(std::move(tree.steps)));
  if (!tree.targets.empty()) {
    arrays["target_leaves"] = to_numpy(std::move(tree.target_leaves));
    arrays["targets"] = to_numpy(std::move(tree.targets));
  }
  return arrays;
}

namespace {

Predictor predictor_of(const std::vector<py::dict>& trees, Index columns) {
  require(!trees.empty(), "Expected a tree.");
  Predictor predictor = {.columns = columns};
  for (const py::dict& arrays : trees) {
    TreeView& tree = predictor.trees.emplace_back();
    const auto borrow = [&]<class T>(const py::object& source, std::span<const T>& view) {
      const auto array = source.cast<Array<T>>();
      view = span_of(array);
      predictor.arrays.push_back(array);
    };
    borrow(arrays["nodes"], tree.nodes);
    borrow(arrays["missing"], tree.missing);
    borrow(arrays["summary"], tree.summary);
    borrow(arrays["weights"], tree.weights);
    if (const py::object values = arrays["values"]; py::isinstance<py::array>(values)) {
      borrow(values, tree.values);
    } else {
      borrow(values.attr("data"), tree.values);
      borrow(values.attr("indptr"), tree.value_starts);
      borrow(values.attr("indices"), tree.value_columns);
      tree.sparse_width = values.attr("shape").cast<std::pair<Index, Index>>().second;
    }
    borrow(arrays["step_starts"], tree.step_starts);
    borrow(arrays["steps"], tree.steps);
    if (!arrays.contains("targets")) continue;
    borrow(arrays["target_leaves"], tree.target_leaves);
    borrow(arrays["targets"], tree.targets);
  }
  compute([&] {
    parallel_for(std::ssize(trees), [&](Index at) {
      if (!is_sound(predictor.trees[at], columns)) throw py::value_error("The tree is corrupt.");
    });
  });
  for (const TreeView& tree : predictor.trees) {
    require(tree.width() == predictor.trees[0].width(), "Expected trees of one target.");
  }
  return predictor;
}

py::array sum_of_answers(const Predictor& self, const py::object& rows,
                         const std::optional<Array<RowId>>& chosen, const OptionalWeights& weights,
                         const std::vector<Index>& classes, double slack) {
  Queries queries = queries_of(rows, self.columns);
  if (chosen) {
    require(all_below(*chosen, queries.count), "Expected row numbers.");
    queries.chosen = chosen->data();
    queries.count = chosen->size();
  }
  const Index width = self.trees[0].width();
  require(classes.empty() || (std::ranges::min(classes) > 0 &&
                              std::accumulate(classes.begin(), classes.end(), Index()) == width),
          "Expected the classes of each output.");
  const Voting voting = {weights_of(weights, std::ssize(self.trees)), classes, slack};
  return to_numpy(compute([&] { return sum_answers(self.trees, queries, voting); }))
      .reshape({queries.count, width});
}

Shaped<NodeId> leaves_of(const Predictor& self, const py::object& rows) {
  const Queries queries = queries_of(rows, self.columns);
  Computing running;
  return {leaves_reached(self.trees, queries), {queries.count, std::ssize(self.trees)}};
}

auto paths_of(const Predictor& self, const py::object& rows) {
  const Queries queries = queries_of(rows, self.columns);
  DecisionPaths found = compute([&] { return decision_paths(self.trees, queries); });
  return fields(found.ones, found.nodes, found.starts);
}

auto shares_of(const Predictor& self, const py::object& rows) {
  const Queries queries = queries_of(rows, self.columns);
  LeafShares found = compute([&] { return leaf_shares(self.trees[0], queries); });
  return fields(found.shares, found.leaves, found.starts);
}

Buffer<double> decreases_of(const Predictor& self, bool squares) {
  Computing running;
  return impurity_decreases(self.trees[0],
                            squares ? Divergence::squares : Divergence::relative_entropy);
}

Shaped<double> shapley_values_of(const Predictor& self, const py::object& rows,
                                 const OptionalWeights& given) {
  const Queries queries = queries_of(rows, self.columns);
  const Weights weights = weights_of(given, std::ssize(self.trees));
  require(std::ranges::none_of(self.trees, &TreeView::sparse_width), "Expected dense values.");
  Computing running;
  return {shapley_values(self.trees, weights, queries, self.columns),
          {queries.count, self.columns, self.trees[0].width()}};
}

Shaped<double> quantiles_of(const Predictor& self, const py::object& rows,
                            const OptionalWeights& weights, const OptionalWeights& pooled,
                            const std::vector<double>& levels) {
  const Queries queries = queries_of(rows, self.columns);
  const Index members = std::ssize(self.trees);
  const Weights of_trees = weights_of(weights, members), limits = weights_of(pooled, members);
  require_regression(self);
  Computing running;
  return {forest_quantiles(self.trees, of_trees, limits, queries, levels),
          {queries.count, std::ssize(levels)}};
}

// A request to a service. It takes microseconds, so it keeps the GIL and reads any strides.
py::object mean_of_few(const Predictor& self, const py::array& rows) {
  constexpr Index most_cells = 1024, most_walks = 4096;
  const Index members = std::ssize(self.trees), width = self.trees[0].width();
  if (rows.ndim() != 2 || rows.shape(1) != self.columns || rows.size() == 0 ||
      rows.size() > most_cells || (rows.shape(0) - 1) * members > most_walks)
    return py::none();
  const Index count = rows.shape(0);
  const bool single = rows.dtype().num() == py::dtype::num_of<float>();
  require(single || rows.dtype().num() == py::dtype::num_of<double>(), "Expected floats.");
  std::array<double, most_cells> cells;
  for (Index row = 0, at = 0; row < count; ++row) {
    for (Index column = 0; column < self.columns; ++column, ++at) {
      const auto read = [&](auto value) {
        const auto* data = static_cast<const char*>(rows.data());
        std::memcpy(&value, data + row * rows.strides()[0] + column * rows.strides()[1],
                    sizeof value);
        return double{value};
      };
      if (std::isinf(cells[at] = single ? read(float()) : read(double()))) return py::none();
    }
  }
  py::array_t<double> means({count, width});
  for (Index row = 0; row < count; ++row) {
    const std::span mean(means.mutable_data() + row * width, width);
    if (!mean_answer(self.trees, &cells[row * self.columns], mean)) return py::none();
  }
  return means;
}

RankedTable rank_sparse(const SparseRows& transposed, const std::vector<int>& directions) {
  require(directions.empty() || directions.size() == transposed.rows, "Expected directions.");
  return compute([&] { return RankedTable(transposed, directions); });
}

RankedTable rank_dense(DenseRows table, const std::vector<Index>& levels,
                       const std::vector<bool>& nominal, const std::vector<int>& directions) {
  require(levels.size() == table.columns && nominal.size() == table.columns && table.rows > 0 &&
              (directions.empty() || directions.size() == table.columns),
          "Expected rows, and a type for each column.");
  std::vector<ColumnType> types;
  for (Index at = 0; at < table.columns; ++at) {
    types.push_back({levels[at], nominal[at], directions.empty() ? 0 : directions[at]});
  }
  return compute([&] { return RankedTable(table, types); });
}

py::dict grow(const Learner& learner, const RankedTable& table, const py::array& values,
              Index width, const OptionalWeights& row_weights, std::uint64_t key) {
  const Target target = target_of(values, width, table.rows());
  const Weights weights = weights_of(row_weights, table.rows());
  return to_python(compute([&] {
    budget_threads(histogram_bytes(table, target));
    auto samples = samples_of(table.rows(), target, [=](RowId row) { return weights[row]; });
    return learner.grow(table, target, samples, Random(key));
  }));
}

void bind_learners(py::module_& module) {
  py::class_<Learner>(module, "Learner")
      .def("grow", grow, "table"_a, "target"_a, "width"_a, "weights"_a, "key"_a);
  module.def(
      "id3", [](Index max_depth, Index bins) { return id3({max_depth, bins}); }, "max_depth"_a,
      "bins"_a);
  module.def(
      "c45",
      [](Index max_depth, double min_leaf_weight, bool prune, bool raise_subtrees,
         double confidence, double quantile) {
        return c45({max_depth, min_leaf_weight, prune, raise_subtrees, confidence, quantile});
      },
      "max_depth"_a, "min_leaf_weight"_a, "prune"_a, "raise_subtrees"_a, "confidence"_a,
      "quantile"_a);
  module.def(
      "chaid",
      [](Index max_depth, double min_split_weight, double min_leaf_weight, double alpha_merge,
         double alpha_split, bool exhaustive, bool likelihood_ratio, Index bins,
         const OptionalWeights& case_weights, const std::vector<double>& scores,
         Index first_split) {
        return chaid({max_depth, min_split_weight, min_leaf_weight, alpha_merge, alpha_split,
                      exhaustive, likelihood_ratio, bins,
                      Weights{case_weights ? case_weights->data() : nullptr}, scores, first_split});
      },
      "max_depth"_a, "min_split_weight"_a, "min_leaf_weight"_a, "alpha_merge"_a, "alpha_split"_a,
      "exhaustive"_a, "likelihood_ratio"_a, "bins"_a, "case_weights"_a.noconvert(), "scores"_a,
      "first_split"_a, ResultKeeps<9>());
  module.def(
      "cart",
      [](const std::string& name, bool random_cuts, Index max_depth, Index min_split_rows,
         Index min_leaf_rows, double min_leaf_share, Index columns_drawn, Index max_leaves,
         double min_decrease, double ccp_alpha, double category_penalty, bool frequencies,
         bool isolates, Index kept_targets) {
        const Criterion criterion = name == "entropy"          ? Criterion::entropy
                                    : name == "poisson"        ? Criterion::poisson
                                    : name == "absolute_error" ? Criterion::absolute_error
                                                               : Criterion::variance;
        return cart({criterion, random_cuts, max_depth, min_split_rows, min_leaf_rows,
                     min_leaf_share, columns_drawn, max_leaves, min_decrease, ccp_alpha,
                     category_penalty, frequencies, isolates, kept_targets});
      },
      "criterion"_a, "random_cuts"_a, "max_depth"_a, "min_split_rows"_a, "min_leaf_rows"_a,
      "min_leaf_share"_a, "columns_drawn"_a, "max_leaves"_a, "min_decrease"_a, "ccp_alpha"_a,
      "category_penalty"_a, "frequencies"_a, "isolates"_a, "kept_targets"_a);
}

}  // namespace

void bind_tree(py::module_& module) {
  py::register_local_exception<Overgrowth>(module, "OvergrowthError", PyExc_ValueError);
  PYBIND11_NUMPY_DTYPE(Node, threshold, column, first_child);
  PYBIND11_NUMPY_DTYPE(Step, limit, branch);
  py::class_<RankedTable>(module, "RankedTable")
      .def_property_readonly("most_values", &RankedTable::most_values)
      .def(py::init(&rank_dense), "rows"_a, "levels"_a, "nominal"_a, "directions"_a)
      .def(py::init(&rank_sparse), "transposed"_a, "directions"_a);
  bind_learners(module);
  py::class_<Predictor>(module, "Predictor")
      .def(py::init(&predictor_of), "trees"_a, "columns"_a)
      .def("sum_answers", sum_of_answers, "rows"_a, "chosen"_a, "weights"_a, "classes"_a, "slack"_a)
      .def("mean_of_few", mean_of_few)
      .def("leaves", leaves_of)
      .def("paths", paths_of)
      .def("impurity_decreases", decreases_of, "squares"_a)
      .def("shapley_values", shapley_values_of, "rows"_a, "weights"_a)
      .def("quantiles", quantiles_of, "rows"_a, "weights"_a, "pooled"_a, "levels"_a)
      .def("leaf_shares", shares_of);
}

}  // namespace bosket
