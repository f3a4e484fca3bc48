#include "hierarchy/birch/cf_tree.hpp"

#include "kernels/table.hpp"
#include "runtime/parallel.hpp"

namespace bosket {

CfTree::Feature CfTree::Node::feature(Index at, double* mean) const {
  for (Index axis = 0; axis < dimensions_; ++axis) mean[axis] = means_[axis * capacity_ + at];
  return {entries_[at].count, mean, entries_[at].deviations};
}

Index CfTree::Node::nearest(const double* point) const {
  return kernels().nearest_in_panel(point, dimensions_, {means_.data(), capacity_}, size());
}

double CfTree::Node::squared_distance(Index at, const double* point) const {
  double square = 0;
  for (Index axis = 0; axis < dimensions_; ++axis) {
    const double offset = point[axis] - means_[axis * capacity_ + at];
    square += offset * offset;
  }
  return square;
}

double CfTree::Node::joint_radius(Index at, const Feature& feature) const {
  const Entry& entry = entries_[at];
  const double count = entry.count + feature.count;
  const double between = entry.count * (feature.count / count) * squared_distance(at, feature.mean);
  return (entry.deviations + feature.deviations + between) / count;
}

void CfTree::Node::absorb(Index at, const Feature& feature) {
  Entry& entry = entries_[at];
  const double share = feature.count / (entry.count + feature.count);
  double square = 0, *mean = &means_[at];
  for (Index axis = 0, stride = capacity_; axis < dimensions_; ++axis, mean += stride) {
    const double offset = feature.mean[axis] - *mean;
    square += offset * offset;
    *mean += share * offset;
  }
  entry.deviations = entry.deviations + feature.deviations + entry.count * share * square;
  entry.count += feature.count;
}

void CfTree::Node::assign(Index at, const Feature& feature, RowId child) {
  entries_[at] = {feature.count, feature.deviations, child};
  for (Index axis = 0; axis < dimensions_; ++axis)
    means_[axis * capacity_ + at] = feature.mean[axis];
}

void CfTree::Node::append(const Feature& feature, RowId child) {
  if (size() == capacity_) {
    const Index capacity = round_up(capacity_ + capacity_ / 4 + 1, 8);
    Buffer<double> means(dimensions_ * capacity, 0);
    for (Index axis = 0; axis < dimensions_; ++axis) {
      std::copy_n(means_.data() + axis * capacity_, capacity_, &means[axis * capacity]);
    }
    means_ = std::move(means);
    capacity_ = capacity;
  }
  entries_.emplace_back();
  assign(size() - 1, feature, child);
}

CfTree::CfTree(const FlatCfTree& state, CfOptions options)
    : dimensions_(state.means.cols()),
      options_(options),
      threshold_(state.threshold),
      nodes_(std::max<std::size_t>(state.node_sizes.size(), 1), Node(dimensions_)) {
  Index entry = 0;
  for (std::size_t node = 0; node < state.node_sizes.size(); ++node) {
    checkpoint();
    for (const Index end = entry + state.node_sizes[node]; entry < end; ++entry) {
      const auto child = static_cast<RowId>(entry + 1 < std::ssize(nodes_) ? entry + 1 : 0);
      nodes_[node].append({state.counts[entry], &state.means(entry, 0), state.deviations[entry]},
                          child);
      subclusters_ += child == 0;
    }
  }
}

std::vector<RowId> CfTree::by_level() const {
  std::vector<RowId> order = {0};
  for (std::size_t at = 0; at < order.size() && !nodes_[order[at]].is_leaf(); ++at) {
    const Node& node = nodes_[order[at]];
    for (Index entry = 0; entry < node.size(); ++entry) order.push_back(node.child(entry));
  }
  return order;
}

FlatCfTree CfTree::flatten() const {
  FlatCfTree state{.means = Matrix(std::ssize(nodes_) - 1 + subclusters_, dimensions_),
                   .threshold = threshold_};
  for (const RowId id : by_level()) {
    checkpoint();
    const Node& node = nodes_[id];
    state.node_sizes.push_back(node.size());
    for (Index at = 0; at < node.size(); ++at) {
      const Feature feature = node.feature(at, &state.means(std::ssize(state.counts), 0));
      state.counts.push_back(feature.count);
      state.deviations.push_back(feature.deviations);
    }
  }
  return state;
}

template <class Read>
void CfTree::insert_rows(Index count, Read read) {
  std::vector<double> point(dimensions_);
  const Index interval =
      block_for(dimensions_ * std::min(options_.branching_factor, light_block) / 8);
  Stage stage("summarising", count);
  for (Index first = 0; first < count; first += interval, stage.advance(interval)) {
    checkpoint();
    for (Index row = first; row < std::min(first + interval, count); ++row) {
      read(row, point);
      insert(Feature{1, point.data(), 0});
      while (subclusters_ > options_.max_subclusters) rebuild();
    }
  }
}

void CfTree::insert(const DenseRows& rows) {
  insert_rows(rows.rows, [&](Index row, std::vector<double>& point) {
    for (Index column = 0; column < dimensions_; ++column) point[column] = rows(row, column);
  });
}

void CfTree::insert(const SparseRows& rows) {
  insert_rows(rows.rows, [&](Index row, std::vector<double>& point) {
    std::ranges::fill(point, 0);
    rows.for_each(row, [&](Index column, double value) { point[column] = value; });
  });
}

void CfTree::insert(const Feature& feature) {
  path_.clear();
  RowId id = 0;
  while (!nodes_[id].is_leaf()) {
    const Index nearest = nodes_[id].nearest(feature.mean);
    nodes_[id].absorb(nearest, feature);
    path_.emplace_back(id, nearest);
    id = nodes_[id].child(nearest);
  }
  if (Node& leaf = nodes_[id]; leaf.size() > 0) {
    const Index nearest = leaf.nearest(feature.mean);
    if (leaf.joint_radius(nearest, feature) <= threshold_ * threshold_) {
      return leaf.absorb(nearest, feature);
    }
  }
  nodes_[id].append(feature, 0);
  ++subclusters_;

  while (nodes_[id].size() > options_.branching_factor) {
    std::vector<double> mean(dimensions_);
    if (path_.empty()) {  // the root moves down, under a new one
      id = static_cast<RowId>(nodes_.size());
      nodes_.push_back(std::exchange(nodes_[0], Node(dimensions_)));
      nodes_[0].append(feature, id);
      path_.emplace_back(0, 0);
    }
    const auto [parent, entry] = path_.back();
    path_.pop_back();
    const RowId sibling = split(id);
    nodes_[parent].assign(entry, summary(id, mean.data()), id);
    nodes_[parent].append(summary(sibling, mean.data()), sibling);
    id = parent;
  }
}

// The two entries farthest apart each gather those nearer to them; ties go to the second.
RowId CfTree::split(RowId id) {
  const Node full = std::exchange(nodes_[id], Node(dimensions_));
  Matrix means(full.size(), dimensions_);
  for (Index at = 0; at < full.size(); ++at) full.feature(at, &means(at, 0));
  std::tuple<double, Index, Index> farthest(0, 0, 1);
  for (Index a = 0; a < full.size(); ++a) {
    if (a % 16 == 15) checkpoint();
    for (Index b = a + 1; b < full.size(); ++b) {
      const double square = full.squared_distance(b, &means(a, 0));
      if (square > std::get<0>(farthest)) farthest = {square, a, b};
    }
  }

  const auto [_, first, second] = farthest;
  const auto sibling = static_cast<RowId>(nodes_.size());
  nodes_.emplace_back(dimensions_);
  for (Index at = 0; at < full.size(); ++at) {
    const bool stays = at == first || full.squared_distance(at, &means(first, 0)) <
                                          full.squared_distance(at, &means(second, 0));
    nodes_[stays ? id : sibling].append(full.feature(at, &means(at, 0)), full.child(at));
  }
  return sibling;
}

CfTree::Feature CfTree::summary(RowId id, double* mean) const {
  const Node& node = nodes_[id];
  Node total(dimensions_);
  total.append(node.feature(0, mean), 0);
  for (Index at = 1; at < node.size(); ++at) total.absorb(0, node.feature(at, mean));
  return total.feature(0, mean);
}

// Raises the threshold to where half of the subclusters could join another of their leaf, and by a
// tenth at least, and inserts the subclusters anew.
void CfTree::rebuild() {
  std::vector<double> mean(dimensions_), radii;
  std::vector<Node> leaves;
  for (const RowId id : by_level()) {
    if (nodes_[id].is_leaf()) leaves.push_back(std::move(nodes_[id]));
  }
  for (const Node& leaf : leaves) {
    for (Index at = 0; at < leaf.size() && leaf.size() > 1; ++at) {
      checkpoint();
      const Feature feature = leaf.feature(at, mean.data());
      double& least = radii.emplace_back(infinity);
      for (Index other = 0; other < leaf.size(); ++other) {
        if (other != at) least = std::min(least, leaf.joint_radius(other, feature));
      }
    }
  }
  const auto middle = radii.begin() + (std::ssize(radii) - 1) / 2;
  std::ranges::nth_element(radii, middle);
  threshold_ = std::max({1.1 * threshold_, std::sqrt(*middle), 0x1p-511});

  nodes_.assign(1, Node(dimensions_));
  subclusters_ = 0;
  for (const Node& leaf : leaves) {
    checkpoint();
    for (Index at = 0; at < leaf.size(); ++at) insert(leaf.feature(at, mean.data()));
  }
}

}  // namespace bosket
