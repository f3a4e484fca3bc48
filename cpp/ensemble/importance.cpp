// A row's answer changes only if its path tests the shuffled column, and only below the first such
// test. So a row costs a short walk for each column on its path, however wide the table is.
#include "ensemble/importance.hpp"

namespace bosket {
namespace {

double loss(const double* answer, RowId row, const Target& target, const Voting& voting) {
  double total = 0;
  for (Index output = 0, first = 0; output < target.outputs; ++output) {
    const Index at = row * target.outputs + output;
    if (target.numbers) {
      total += (answer[output] - target.numbers[at]) * (answer[output] - target.numbers[at]);
    } else {
      const Index classes = voting.classes[output];
      total += first + first_largest(answer + first, classes, voting.slack) != target.classes[at];
      first += classes;
    }
  }
  return total / target.outputs;
}

}  // namespace

Buffer<double> permutation_losses(std::span<const TreeView> trees, const Queries& queries,
                                  Index columns, const Target& target, const Voting& voting,
                                  const Bags& bags, Index first_member) {
  Buffer<double> rises(std::ssize(trees) * columns, 0.0);
  Stage stage("shuffling", std::ssize(trees));
  parallel_for(std::ssize(trees), [&](Index at) {
    const TreeView& tree = trees[at];
    const Buffer<double> in_bag = bags.weights_of(first_member + at);
    const Buffer<RowId> rows = parallel_select(
        bags.rows, [&](Index row) { return in_bag[row] == 0 && bags.weights[row] > 0; });
    const Index count = std::ssize(rows);
    const Buffer<RowId> donors = bags.shuffle(first_member + at, count);
    const std::span rise(&rises[at * columns], columns);
    std::vector<double> scratch;
    const auto loss_in = [&](NodeId leaf, RowId row) {
      return loss(tree.answer(leaf, target.width, scratch), row, target, voting);
    };

    std::vector<Index> last_met_by(columns, -1);
    std::vector<NodeId> first_tests;
    queries.visit([&](auto value_of) {
      for (Index i = 0; i < count; ++i) {
        if (i % 1024 == 0) checkpoint();
        const RowId row = rows[i], donor = rows[donors[i]];
        first_tests.clear();
        const NodeId leaf = descend(tree, 0, [&](NodeId node, Index column) {
          if (std::exchange(last_met_by[column], i) != i) first_tests.push_back(node);
          return value_of(row, column);
        });
        const double before = loss_in(leaf, row);
        for (const NodeId test : first_tests) {
          const Index shuffled = tree.nodes[test].column;
          const NodeId other = descend(tree, test, [&](NodeId, Index column) {
            return value_of(column == shuffled ? donor : row, column);
          });
          if (other != leaf) rise[shuffled] += loss_in(other, row) - before;
        }
      }
    });
    for (double& total : rise) total = count < 2 ? std::nan("") : total / count;
    stage.advance();
  });
  return rises;
}

}  // namespace bosket
