#include "tree/c45.hpp"
#include "tree/descent.hpp"

namespace bosket {
namespace {

constexpr double slack = c45_slack;

double errors_as_leaf(Sapling& sapling, NodeId node) {
  return sapling.weight(node) * (1 - std::ranges::max(sapling.values(node)));
}

class Pruner {
 public:
  Pruner(const RankedTable& table, Sapling& sapling, const C45Options& options)
      : table_(table),
        sapling_(sapling),
        options_(options),
        complete_(std::ranges::none_of(table.columns(), &RankedColumn::has_missing)),
        estimates_(sapling.size()),
        totals_(sapling.width()) {}

  void prune(std::span<Sample> samples) {
    const auto enter = [&](NodeId node, Samples rows, Index) {
      sapling_.count_classes(node, rows);  // a raised subtree has gained rows
      estimates_[node] = estimate(sapling_.weight(node), errors_as_leaf(sapling_, node));
      return true;
    };
    const auto leave = [&](NodeId node, const Fork& fork) { return settle(node, fork); };
    descend(table_, sapling_, 0, samples, scratch_, enter, leave);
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
  bool settle(NodeId node, const Fork& fork) {
    const NodeId first = sapling_[node].first_child;
    double as_tree = 0, largest_weight = 0;
    NodeId largest = first;
    for (NodeId child = first; child < first + sapling_[node].branches; ++child) {
      as_tree += estimates_[child];
      if (largest_weight - sapling_.weight(child) >= slack) continue;
      largest = child;
      largest_weight = sapling_.weight(child);
    }
    const double as_leaf = estimates_[node];
    double raised = infinity;
    if (options_.raise_subtrees) {
      raised = sapling_.is_leaf(largest) ? as_leaf : estimate_if_raised(node, largest, fork);
    }

    const auto acceptable = [](double ours, double other) { return ours - (other + 0.1) < slack; };
    if (acceptable(as_leaf, as_tree) && acceptable(as_leaf, raised)) {
      sapling_.prune(node);
    } else if (acceptable(raised, as_tree)) {
      sapling_.raise(largest, node);
      return true;
    } else {
      estimates_[node] = as_tree;
    }
    return false;
  }

  // The estimate for the subtree of `child` if it had all the rows of `node`. Without missing
  // values its own rows stay where they are, and only its siblings' need be sent down.
  double estimate_if_raised(NodeId node, NodeId child, const Fork& fork) {
    const Samples rows = fork.all_rows();
    const Samples staying =
        complete_ ? fork.own_rows(child - sapling_[node].first_child) : rows.first(0);
    sent_.resize(rows.size() - staying.size());
    std::copy(staying.end(), rows.end(), std::copy(rows.begin(), staying.begin(), sent_.begin()));
    double total = complete_ ? estimates_[child] : 0;
    const auto enter = [&](NodeId below, Samples arrived, Index) {
      if (arrived.empty() || !sapling_.is_leaf(below)) return !arrived.empty();
      const double kept = complete_ ? sapling_.weight(below) : 0;
      std::ranges::transform(sapling_.values(below), totals_.begin(),
                             [=](double share) { return share * kept; });
      for (const Sample& sample : arrived) totals_[sample.slot] += sample.weight;
      const double size = std::accumulate(totals_.begin(), totals_.end(), 0.0);
      total += estimate(size, size - std::ranges::max(totals_));
      if (complete_) total -= estimates_[below];
      return false;
    };
    descend(table_, sapling_, child, sent_, scratch_, enter,
            [](NodeId, const Fork&) { return false; });
    return total;
  }

  const RankedTable& table_;
  Sapling& sapling_;
  const C45Options& options_;
  bool complete_;
  std::vector<double> estimates_;  // for the subtree of each node that is settled
  std::vector<double> totals_;
  Buffer<Sample> sent_;
  Fork::Scratch scratch_;
};

}  // namespace

void collapse(Sapling& sapling) {
  std::vector<double> in_leaves(sapling.size());
  for (NodeId node = sapling.size() - 1; node >= 0; --node) {
    const double own = errors_as_leaf(sapling, node);
    const auto children = in_leaves.begin() + sapling[node].first_child;
    in_leaves[node] = sapling.is_leaf(node)
                          ? own
                          : std::accumulate(children, children + sapling[node].branches, 0.0);
    if (in_leaves[node] >= own - 1e-3) sapling.prune(node);
  }
}

void prune_by_errors(const RankedTable& table, Sapling& sapling, std::span<Sample> samples,
                     const C45Options& options) {
  Pruner(table, sapling, options).prune(samples);
}

}  // namespace bosket
