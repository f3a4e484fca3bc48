// DBSCAN's rule for a row that is not a core, in training or new: it joins the lowest-numbered
// cluster that has a core within eps.
#pragma once

#include "neighbors/radius_search.hpp"

namespace bosket {

// The order of labels in which noise comes last.
constexpr std::uint32_t rank_of(Label label) { return static_cast<std::uint32_t>(label); }
constexpr Label lower_label(Label a, Label b) { return rank_of(a) < rank_of(b) ? a : b; }

class CoreLabels {
 public:
  // `labels` goes by position, and is noise for rows that are not cores.
  CoreLabels(const KdTree& tree, Buffer<Label> labels);

  std::span<const Label> of(NodeId leaf) const {
    return std::span(labels_).subspan(tree_[leaf].begin, tree_[leaf].size());
  }

  // Applies the rule to some queries, whose entries of `labels` start as noise.
  void lowest_within(const RadiusSearch& search, LeafPart queries, ByMember<Label>& labels) const;

 private:
  const KdTree& tree_;
  Buffer<Label> labels_;
  Buffer<Label> lowest_;  // by node
};

// The rule for new rows. The metric of the cores must outlive it.
class DbscanPredictor {
 public:
  DbscanPredictor(const Metric& cores, const Label* labels);

  const Metric& cores() const { return index_.metric(); }
  Buffer<Index> predict(const Metric& rows, double eps) const;

 private:
  NeighborIndex index_;
  CoreLabels clusters_;
};

}  // namespace bosket
