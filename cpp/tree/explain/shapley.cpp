// Of the rows that come to a leaf's tests on column j, let a share z pass them, and let o be 1 if
// the query does and else 0. With f(t) = t o + (1 - t) z, the leaf adds to the column's Shapley
// value
//
//     value * integral from 0 to 1 of (o - z) / f(t) * product over the path's columns of f(t).
//
// Gauss-Legendre quadrature is exact for this polynomial. The products are built on the way down
// and summed over the leaves on the way up, where each edge adds its change to (o - z) / f(t). So a
// node costs time linear in the depth, as in Linear TreeSHAP (Yu and others 2022).
#include "tree/explain/shapley.hpp"

#include <Eigen/Core>
#include <map>
#include <numbers>
#include <unordered_map>

#include "runtime/parallel.hpp"

namespace bosket {
namespace {

struct QuadraturePoint {
  double t, weight;
};
using Quadrature = std::vector<QuadraturePoint>;

// On [0, 1], by Newton's method on Legendre's recurrence.
Quadrature gauss_legendre(Index count) {
  Quadrature points;
  for (Index at = 0; at < count; ++at) {
    double x = std::cos(std::numbers::pi * (at + 0.75) / (count + 0.5)), slope = 0;
    for (int step = 0; step < 8; ++step) {
      double value = 1, before = 0;
      for (Index n = 1; n <= count; ++n) {
        before = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * before) / n);
      }
      slope = count * (x * value - before) / (x * x - 1);
      x -= value / slope;
    }
    points.push_back({(1 + x) / 2, 1 / ((1 - x * x) * slope * slope)});
  }
  return points;
}

// For a product of so many factors that are at most 1, the error of m points is about
// exp(-2 m^2 / factors). So a long path needs fewer than half as many points to be exact in
// float64.
Index points_for(Index factors) {
  return std::min<Index>(divide_up(factors, 2), std::ceil(5 * std::sqrt(factors)));
}

// The edge into a node.
struct Edge {
  NodeId node;
  Branch branch;
  std::int32_t column;
  std::int32_t depth;
  std::int32_t earlier;  // the depth of the last edge above it on the same column, or 0
  double cover;          // its share of the parent's weight
};

struct Paths {
  std::vector<Edge> edges;  // depth first
  Index depth = 0;
  Index most_columns = 0;  // on one path
};

Paths paths_of(const TreeView& tree) {
  Paths paths;
  paths.edges.reserve(tree.nodes.size());
  std::unordered_map<std::int32_t, std::int32_t> last_depth;  // by column
  std::vector<Edge> waiting, path;
  const auto wait_for_children = [&](NodeId node, std::int32_t depth) {
    const auto [_, column, first] = tree.nodes[node];
    for (Branch branch = 0; column >= 0 && branch < tree.branches(node); ++branch) {
      const double cover =
          tree.weight(node) > 0 ? tree.weight(first + branch) / tree.weight(node) : 0;
      waiting.push_back({first + branch, branch, column, depth + 1, last_depth[column], cover});
    }
  };
  wait_for_children(0, 0);
  for (Index columns = 0; !waiting.empty();) {
    const Edge edge = waiting.back();
    waiting.pop_back();
    for (; std::ssize(path) >= edge.depth; path.pop_back()) {
      last_depth[path.back().column] = path.back().earlier;
      columns -= path.back().earlier == 0;
    }
    path.push_back(edge);
    last_depth[edge.column] = edge.depth;
    columns += edge.earlier == 0;
    paths.edges.push_back(edge);
    paths.depth = std::max<Index>(paths.depth, edge.depth);
    paths.most_columns = std::max(paths.most_columns, columns);
    wait_for_children(edge.node, edge.depth);
  }
  return paths;
}

// Takes so many consecutive queries through a tree at once.
template <int Rows>
class Explainer {
 public:
  using Lanes = Eigen::Array<double, Rows, 1>;

  Explainer(const Queries& queries, Index first, Index columns, Index width)
      : queries_(queries), first_(first), width_(width), values_(columns * width, Lanes::Zero()) {}

  void add(const TreeView& tree, const Paths& paths, const Quadrature& points, double weight) {
    count_ = std::ssize(points);
    levels_.resize(paths.depth + 1);
    products_.resize(levels_.size() * count_);
    changes_.resize(levels_.size() * count_);
    sums_.resize(levels_.size() * count_ * width_);
    levels_[0].follows.setOnes();
    std::fill_n(products_.begin(), count_, Lanes::Constant(weight));
    open(tree, 0, 0);
    Index depth = 0;
    for (Index steps = 0; const Edge& edge : paths.edges) {
      if (++steps % 1024 == 0) checkpoint();
      for (; depth >= edge.depth; --depth) ascend(depth);
      descend(edge, points);
      open(tree, edge.node, ++depth);
    }
    for (; depth > 0; --depth) ascend(depth);
  }

  std::vector<Lanes> values() && { return std::move(values_); }

 private:
  // An edge of the present path. Marks are 1 or 0 for each query.
  struct Level {
    Lanes follows = Lanes::Zero();  // it takes this edge, and all above it on the same column
    Lanes leaves = Lanes::Zero();   // it takes those above, but not this one
    Lanes branch = Lanes::Zero();   // that it takes at the node below
    double share = 1;               // z, down to here
    Index column = 0;
  };
  // Of (o - z) / f(t), times the point's weight.
  struct Change {
    double following, leaving;
  };

  void descend(const Edge& edge, const Quadrature& points) {
    const Lanes& branch = levels_[edge.depth - 1].branch;
    const Level& earlier = levels_[edge.earlier];
    Level& level = levels_[edge.depth];
    // A query that C4.5 shares out has o = z. Like one that has left, it only takes on the cover.
    const Lanes came = earlier.follows * (branch - every_branch).min(1.0);
    level.follows = came * (1 - (branch - edge.branch).abs().min(1.0));
    level.leaves = came - level.follows;
    level.share = earlier.share * edge.cover;
    level.column = edge.column;
    const Lanes covered = (1 - came) * edge.cover;
    for (Index at = edge.depth * count_; const auto [t, weight] : points) {
      const double unknown = (1 - t) * level.share, over_before = 1 / (t + (1 - t) * earlier.share);
      products_[at] = products_[at - count_] * (level.follows * ((t + unknown) * over_before) +
                                                level.leaves * (unknown * over_before) + covered);
      const double before = (1 - earlier.share) * over_before;
      changes_[at++] = {weight * ((1 - level.share) / (t + unknown) - before),
                        weight * (1 / (t - 1) - before)};
    }
  }

  void open(const TreeView& tree, NodeId node, Index depth) {
    Lanes* sums = &sums_[depth * count_ * width_];
    if (tree.nodes[node].is_leaf()) {
      for (const double value : std::span(tree.answer(node, width_), width_)) {
        for (Index at = 0; at < count_; ++at) *sums++ = value * products_[depth * count_ + at];
      }
      return;
    }
    std::fill_n(sums, count_ * width_, Lanes::Zero());
    queries_.visit([&](auto value_of) {
      for (Index lane = 0; lane < Rows; ++lane) {
        const RowId row = queries_.row(std::min(first_ + lane, queries_.count - 1));
        levels_[depth].branch[lane] = tree.branch(node, value_of(row, tree.nodes[node].column));
      }
    });
  }

  void ascend(Index depth) {
    const Level& level = levels_[depth];
    Lanes* sums = &sums_[depth * count_ * width_];
    for (Index k = 0; k < width_; ++k) {
      Lanes following = Lanes::Zero(), leaving = Lanes::Zero();
      for (const Change& change : std::span(changes_).subspan(depth * count_, count_)) {
        following += change.following * *sums;
        leaving += change.leaving * *sums;
        sums[-count_ * width_] += *sums;
        ++sums;
      }
      values_[level.column * width_ + k] += level.follows * following + level.leaves * leaving;
    }
  }

  const Queries& queries_;
  Index first_, width_, count_ = 0;
  std::vector<Level> levels_;
  std::vector<Change> changes_;         // by level and point
  std::vector<Lanes> products_, sums_;  // by level and point; by level, value and point
  std::vector<Lanes> values_;           // by column and value
};

}  // namespace

Buffer<double> shapley_values(std::span<const TreeView> trees, Weights weights,
                              const Queries& queries, Index columns) {
  constexpr int lanes = 8;
  const Index members = std::ssize(trees), width = trees[0].width(), size = columns * width;
  std::vector<Paths> paths(members);
  parallel_for(members, [&](Index tree) { paths[tree] = paths_of(trees[tree]); });
  std::map<Index, Quadrature> quadratures;
  Index stack = 0;
  for (const Paths& own : paths) {
    const Index count = points_for(own.most_columns);
    if (!quadratures.contains(count)) quadratures[count] = gauss_legendre(count);
    stack = std::max(stack, own.depth * count * (1 + width));
  }
  budget_threads(8.0 * lanes * (stack + 4 * size));

  Buffer<double> values(queries.count * size);
  Stage stage("explaining", divide_up(queries.count, lanes) * members);
  const auto explain = [&]<int Rows>(Index begin, Index end) {
    const auto of_trees = [&](Index first, Index last) {
      Explainer<Rows> explainer(queries, begin, columns, width);
      for (Index tree = first; tree < last; ++tree, stage.advance()) {
        const Quadrature& points = quadratures.at(points_for(paths[tree].most_columns));
        if (!points.empty()) explainer.add(trees[tree], paths[tree], points, weights[tree]);
      }
      return std::move(explainer).values();
    };
    const auto found = parallel_reduce(members, 16, of_trees, add_each);
    for (Index query = begin; query < end; ++query) {
      for (Index at = 0; at < size; ++at) values[query * size + at] = found[at][query - begin];
    }
  };
  parallel_blocks(queries.count, lanes, [&](Index begin, Index end) {
    end - begin > 2 ? explain.operator()<lanes>(begin, end) : explain.operator()<2>(begin, end);
  });
  return values;
}

}  // namespace bosket
