#include "bindings/tree.hpp"

#include "bindings/lifetime.hpp"
#include "tree/c45/c45.hpp"
#include "tree/cart/cart.hpp"
#include "tree/chaid/chaid.hpp"
#include "tree/grow/descent.hpp"
#include "tree/id3/id3.hpp"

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
  require(std::all_of(target.classes, target.classes + values.size(),
                      [=](Label label) { return 0 <= label && label < width; }),
          "Expected class numbers.");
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

py::dict to_python(Tree&& tree) {
  const auto in_rows = [](Index rows, std::vector<double>& values) {
    const Index width = std::ssize(values) / rows;
    return to_numpy(std::move(values)).reshape({rows, width});
  };
  const Index nodes = std::ssize(tree.nodes), summaries = std::ssize(tree.weights);
  return py::dict(
      "nodes"_a = to_numpy(std::move(tree.nodes)), "missing"_a = to_numpy(std::move(tree.missing)),
      "summary"_a = to_numpy(std::move(tree.summary)),
      "weights"_a = to_numpy(std::move(tree.weights)), "values"_a = in_rows(summaries, tree.values),
      "statistics"_a = in_rows(nodes, tree.statistics),
      "step_starts"_a = to_numpy(std::move(tree.step_starts)),
      "steps"_a = to_numpy(std::move(tree.steps)));
}

namespace {

Predictor predictor_of(const std::vector<py::dict>& trees, Index columns) {
  require(!trees.empty(), "Expected a tree.");
  Predictor predictor = {.columns = columns};
  for (const py::dict& arrays : trees) {
    TreeView& tree = predictor.trees.emplace_back();
    const auto borrow = [&]<class T>(const char* name, std::span<const T>& view) {
      const auto array = arrays[name].cast<Array<T>>();
      view = span_of(array);
      predictor.arrays.push_back(array);
    };
    borrow("nodes", tree.nodes);
    borrow("missing", tree.missing);
    borrow("summary", tree.summary);
    borrow("weights", tree.weights);
    borrow("values", tree.values);
    borrow("step_starts", tree.step_starts);
    borrow("steps", tree.steps);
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
    const auto within = [&](RowId row) { return 0 <= row && row < queries.count; };
    require(std::ranges::all_of(span_of(*chosen), within), "Expected row numbers.");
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

void bind_prediction(py::module_& module) {
  py::class_<Predictor>(module, "Predictor")
      .def(py::init(&predictor_of), "trees"_a, "columns"_a)
      .def("sum_answers", sum_of_answers, "rows"_a, "chosen"_a, "weights"_a, "classes"_a, "slack"_a)
      .def("leaves",
           [](const Predictor& self, const py::object& rows) {
             const Queries queries = queries_of(rows, self.columns);
             return to_numpy(compute([&] { return leaves_reached(self.trees, queries); }))
                 .reshape({queries.count, std::ssize(self.trees)});
           })
      .def("arrivals", [](const Predictor& self, const py::object& rows) {
        const Queries queries = queries_of(rows, self.columns);
        LeafShares found = compute([&] { return leaf_shares(self.trees[0], queries); });
        return py::make_tuple(to_numpy(std::move(found.shares)), to_numpy(std::move(found.leaves)),
                              to_numpy(std::move(found.starts)));
      });
}

RankedTable rank_dense(const py::array& rows, const std::vector<Index>& levels,
                       const std::vector<bool>& nominal) {
  const DenseRows table = dense_rows_of(rows);
  require(levels.size() == table.columns && nominal.size() == table.columns && table.rows > 0,
          "Expected rows, and a type for each column.");
  std::vector<ColumnType> types;
  for (Index at = 0; at < table.columns; ++at) types.push_back({levels[at], nominal[at]});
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
         double min_decrease, double ccp_alpha, double category_penalty, bool frequencies) {
        const Criterion criterion = name == "entropy"   ? Criterion::entropy
                                    : name == "poisson" ? Criterion::poisson
                                                        : Criterion::variance;
        return cart({criterion, random_cuts, max_depth, min_split_rows, min_leaf_rows,
                     min_leaf_share, columns_drawn, max_leaves, min_decrease, ccp_alpha,
                     category_penalty, frequencies});
      },
      "criterion"_a, "random_cuts"_a, "max_depth"_a, "min_split_rows"_a, "min_leaf_rows"_a,
      "min_leaf_share"_a, "columns_drawn"_a, "max_leaves"_a, "min_decrease"_a, "ccp_alpha"_a,
      "category_penalty"_a, "frequencies"_a);
}

}  // namespace

void bind_tree(py::module_& module) {
  py::register_local_exception<Overgrowth>(module, "OvergrowthError", PyExc_ValueError);
  PYBIND11_NUMPY_DTYPE(Node, threshold, column, first_child);
  PYBIND11_NUMPY_DTYPE(Step, limit, branch);
  py::class_<RankedTable>(module, "RankedTable")
      .def_property_readonly("most_values", &RankedTable::most_values)
      .def(py::init(&rank_dense), "rows"_a, "levels"_a, "nominal"_a)
      .def(py::init([](const SparseRows& transposed) {
             return compute([&] { return RankedTable(transposed); });
           }),
           "transposed"_a);
  bind_learners(module);
  bind_prediction(module);
}

}  // namespace bosket
