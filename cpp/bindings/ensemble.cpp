#include "bindings/tree.hpp"
#include "ensemble/importance.hpp"
#include "ensemble/quantiles.hpp"

namespace bosket {
namespace {

Bags bags_of(std::uint64_t key, Index rows, Index draws, bool replace,
             const OptionalWeights& weights) {
  require(rows > 0 && draws >= 0, "Expected rows to draw.");
  return {key, rows, draws, replace, weights_of(weights, rows)};
}

py::list grow(const Bags& bags, const Learner& learner, const RankedTable& table,
              const py::array& values, Index width, Index first_member, Index members,
              const Array<RowId>& columns, const OptionalWeights& factors, bool balance) {
  const Target target = target_of(values, width, table.rows());

  require(bags.rows == table.rows() && members > 0 && (!balance || target.classes) &&
              all_below(columns, table.size()),
          "The bags do not match the table.");
  const BaggingOptions options = {first_member, members, span_of(columns),
                                  weights_of(factors, table.rows()), balance};
  py::list trees;
  for (Tree& tree : compute([&] { return grow_bagged(learner, table, target, bags, options); })) {
    trees.append(to_python(std::move(tree)));
  }
  return trees;
}

py::array losses(const Bags& bags, const Predictor& forest, Index first_member,
                 const py::object& rows, const py::array& values, const std::vector<Index>& classes,
                 double slack) {
  const Queries queries = queries_of(rows, forest.columns);
  const Target target = target_of(values, forest.trees[0].width(), queries.count);
  require(queries.count == bags.rows && (target.numbers || classes.size() == target.outputs),
          "Expected the training rows.");
  for (const TreeView& tree : forest.trees) {
    require(std::ranges::min(tree.missing) >= 0, "Expected one branch for a missing value.");
  }
  const Voting voting = {.classes = classes, .slack = slack};
  return to_numpy(compute([&] {
           return permutation_losses(forest.trees, queries, forest.columns, target, voting, bags,
                                     first_member);
         }))
      .reshape({std::ssize(forest.trees), forest.columns});
}

Shaped<double> ranks_of(const Bags& bags, const Predictor& forest, Index first_member,
                        const py::object& rows, const Array<RowId>& chosen,
                        const Array<double>& targets, double pooled) {
  Queries queries = queries_of(rows, forest.columns);
  require(
      queries.count == bags.rows && all_below(chosen, bags.rows) && targets.size() == chosen.size(),
      "Expected training rows, with their targets.");
  require_regression(forest);
  queries.chosen = chosen.data();
  queries.count = chosen.size();
  const std::span own = span_of(targets);
  Computing running;
  return {out_of_bag_ranks(forest.trees, pooled, queries, own, bags, first_member),
          {queries.count, 3}};
}

auto columns_of(const Bags& bags, Index member, Index columns, Index count, bool replace) {
  require(0 < count && 0 < columns && (replace || count <= columns), "Expected columns.");
  return draw_columns(bags, member, columns, count, replace);
}

}  // namespace

void bind_ensemble(py::module_& module) {
  py::class_<Bags>(module, "Bags")
      .def(py::init(&bags_of), "key"_a, "rows"_a, "draws"_a, "replace"_a, "weights"_a.noconvert(),
           py::keep_alive<1, 6>())
      .def("rows_of", &Bags::draw, computes)
      .def("shuffle", &Bags::shuffle, computes)
      .def("columns_of", columns_of, computes)
      .def("grow", grow, "learner"_a, "table"_a, "target"_a, "width"_a, "first_member"_a,
           "members"_a, "columns"_a, "factors"_a, "balance"_a)
      .def("out_of_bag_ranks", ranks_of)
      .def("permutation_losses", losses, "forest"_a, "first_member"_a, "rows"_a, "target"_a,
           "classes"_a, "slack"_a);
}

}  // namespace bosket
