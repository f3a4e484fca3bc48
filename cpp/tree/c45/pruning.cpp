#include "tree/c45/c45.hpp"
#include "tree/c45/level_branches.hpp"

namespace bosket {
namespace {

constexpr double slack = c45_slack;

// A node's cost is the errors estimated for its subtree.
class Pruner {
 public:
  Pruner(const RankedTable& table, TreeBuilder& builder, const C45Options& options)
      : builder_(builder),
        branches_(table, builder),
        options_(options),
        complete_(std::ranges::none_of(table.columns(), &RankedColumn::has_missing)),
        trial_{table, /*row_cost=*/8,
               [this](GrowingNode& node, Samples rows, Index) { return try_rows(node, rows); },
               add_up_trial} {}

  void prune(std::span<Sample> samples) {
    const auto enter = [&](GrowingNode& node, Samples rows, Index) {
      node.count_classes(rows);  // a raised subtree has gained rows
      branches_.make_for(node, rows);
      node.cost = estimate(node.weight, errors_as_leaf(node));
      return true;
    };
    Descent{trial_.table, /*row_cost=*/16, enter, std::bind_front(&Pruner::decide, this)}.from(
        builder_.root(), samples);
  }

 private:
  // The errors that the upper confidence limit of the error rate gives a leaf.
  double estimate(double size, double errors) const {
    return size < slack ? 0 : errors + added_errors(size, errors);
  }

  double added_errors(double size, double errors) const {
    if (errors < 1) {
      const double for_none = size * (1 - std::pow(options_.confidence, 1 / size));
      return errors == 0 ? for_none : for_none + errors * (added_errors(size, 1) - for_none);
    }
    if (errors + 0.5 >= size) return std::max(size - errors, 0.0);
    const double z = options_.quantile, rate = (errors + 0.5) / size;
    const double spread = std::sqrt((rate - rate * rate) / size + z * z / (4 * size * size));
    return size * (rate + z * z / (2 * size) + z * spread) / (1 + z * z / size) - errors;
  }

  // Decides on a node whose children are pruned. Returns whether one of them took its place.
  bool decide(GrowingNode& node, const NodePartition& partition) {
    double as_tree = 0, largest_weight = 0;
    GrowingNode* largest = node.children.data();
    for (GrowingNode& child : node.children) {
      as_tree += child.cost;
      if (largest_weight - child.weight >= slack) continue;
      largest = &child;
      largest_weight = child.weight;
    }
    const double as_leaf = node.cost;
    double raised = infinity;
    if (options_.raise_subtrees)
      raised = largest->is_leaf() ? as_leaf : estimate_if_raised(node, *largest, partition);
    const auto acceptable = [](double ours, double other) { return ours - (other + 0.1) < slack; };
    if (acceptable(as_leaf, as_tree) && acceptable(as_leaf, raised)) {
      node.prune();
    } else if (acceptable(raised, as_tree)) {
      builder_.raise(*largest, node);
      return true;
    } else {
      node.cost = as_tree;
    }
    return false;
  }

  // The estimate for the subtree of `child` if it had all the rows of `node`. Without missing
  // values its own rows stay where they are, and only its siblings' need be sent down.
  double estimate_if_raised(const GrowingNode& node, GrowingNode& child,
                            const NodePartition& partition) {
    const Samples rows = partition.all_rows();
    const Samples staying =
        complete_ ? partition.own_rows(&child - node.children.data()) : rows.first(0);
    const Index before = staying.data() - rows.data(), count = rows.size() - staying.size();
    Sample* sent = room_for(sent_.local(), count);
    parallel_each(count,
                  [=](Index at) { sent[at] = rows[at < before ? at : at + staying.size()]; });
    trial_.from(child, std::span(sent, count));
    return complete_ * child.cost + child.trial_cost;
  }

  // A node's trial cost is what the rows sent add to its estimate.
  bool try_rows(GrowingNode& node, Samples arrived) {
    node.trial_cost = 0;
    branches_.make_for(node, arrived);
    if (arrived.empty() || !node.is_leaf()) return !arrived.empty();
    std::vector<double>& totals = totals_.local(node.values.size());
    std::ranges::transform(node.values, totals.begin(),
                           [kept = complete_ * node.weight](double share) { return share * kept; });
    for (const Sample& sample : arrived) totals[sample.label] += sample.weight;
    const double size = std::accumulate(totals.begin(), totals.end(), 0.0);
    node.trial_cost = estimate(size, size - std::ranges::max(totals)) - complete_ * node.cost;
    return false;
  }

  static bool add_up_trial(GrowingNode& node, const NodePartition&) {
    for (const GrowingNode& child : node.children) node.trial_cost += child.trial_cost;
    return false;
  }

  TreeBuilder& builder_;
  LevelBranches branches_;
  const C45Options& options_;
  bool complete_;
  Descent trial_;
  PerThread<std::vector<double>> totals_;
  PerThread<Buffer<Sample>> sent_;
};

}  // namespace

void prune_by_errors(const RankedTable& table, TreeBuilder& builder, std::span<Sample> samples,
                     const C45Options& options) {
  Pruner(table, builder, options).prune(samples);
}

}  // namespace bosket
