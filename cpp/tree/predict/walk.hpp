// Rows on their way down fitted trees.
#pragma once

#include <functional>
#include <variant>

#include "tree/tree.hpp"

namespace bosket {

inline double stored_value(const SparseRows& rows, Index row, Index column) {
  const auto* end = rows.indices + rows.starts[row + 1];
  const auto* found = std::lower_bound(rows.indices + rows.starts[row], end, column);
  return found != end && *found == column ? rows.values[found - rows.indices] : 0.0;
}

// Rows to predict for: all of a table, or those that `chosen` lists. NaN is missing.
struct Queries {
  std::variant<DenseRows, SparseRows> table;
  const RowId* chosen = nullptr;
  Index count = 0;

  RowId row(Index query) const { return chosen ? chosen[query] : static_cast<RowId>(query); }

  Index values_in_a_row() const {
    const auto* dense = std::get_if<DenseRows>(&table);
    return dense ? std::max<Index>(dense->columns, 1) : 128;
  }

  // Calls body(value_of), where value_of(row, column) reads the table as it is stored.
  template <class Body>
  void visit(Body body) const {
    if (const auto* dense = std::get_if<DenseRows>(&table)) {
      return dense->values.visit([&](const auto* values) {
        body([values, stride = dense->columns](Index row, Index column) -> double {
          return values[row * stride + column];
        });
      });
    }
    body([sparse = std::get<SparseRows>(table)](Index row, Index column) {
      return stored_value(sparse, row, column);
    });
  }
};

// Takes one row down from `node` until a leaf, or a node of at most this weight. It has the value
// value_at(node, column) at each test.
template <class ValueAt>
NodeId descend(const TreeView& tree, NodeId node, ValueAt value_at, double least_weight = -1) {
  while (!tree.nodes[node].is_leaf() && (least_weight < 0 || tree.weight(node) > least_weight)) {
    node =
        tree.nodes[node].first_child + tree.branch(node, value_at(node, tree.nodes[node].column));
  }
  return node;
}

// Where consecutive queries stop in one tree: in a leaf, or where they would take every branch.
struct LeafIndices {
  Index tree;
  Index first_query;
  std::span<const NodeId> nodes;
  bool all_in_leaves;
};

// Calls visit in parallel for batches of queries, each batch in the order of the trees.
void for_each_batch(std::span<const TreeView> trees, const Queries& queries,
                    const std::function<void(const LeafIndices&)>& visit);

}  // namespace bosket
