#include "hierarchy/agglomerative/linkage.hpp"

#include "graph/dendrogram.hpp"
#include "kernels/table.hpp"
#include "metric/subset.hpp"
#include "metric/tiles.hpp"

namespace bosket {
namespace {

// Leaves go by their position in the given order, so that each cluster is a range.
struct Range {
  Index begin;
  Index end;

  Index size() const { return end - begin; }
  bool holds(Index position) const { return begin <= position && position < end; }
};

class LeafOrder {
 public:
  LeafOrder(const Metric& metric, Matrix& linkage)
      : linkage_(linkage),
        rows_(metric.size()),
        ranges_(2 * rows_ - 1),
        distances_(rows_, rows_),
        costs_(Matrix::Zero(rows_, rows_)) {
    const Buffer<RowId> firsts = first_leaves(linkage);
    for (Index node = 0; node < 2 * rows_ - 1; ++node)
      ranges_[node] = {firsts[node], firsts[node] + cluster_size(linkage, node)};
    Buffer<RowId> leaves(rows_);
    for (RowId row = 0; row < rows_; ++row) leaves[ranges_[row].begin] = row;
    const Subset ordered(metric, leaves);
    pairwise_distances(ordered, ordered, distances_.data());
  }

  void optimize() {
    Stage stage("ordering leaves", rows_ - 1);
    for (Index node = rows_; node < 2 * rows_ - 1; ++node, stage.advance()) price(node);

    struct Task {
      Index node, first, last;
    };
    Index first, last;
    const Range left = ranges_[child(2 * rows_ - 2, 0)];
    costs_.topRightCorner(left.size(), rows_ - left.end).minCoeff(&first, &last);
    for (std::vector<Task> tasks = {{2 * rows_ - 2, first, left.end + last}}; !tasks.empty();) {
      checkpoint();
      const Task task = tasks.back();
      tasks.pop_back();
      if (task.node < rows_) continue;
      if (!ranges_[child(task.node, 0)].holds(task.first)) {
        std::swap(linkage_(task.node - rows_, 0), linkage_(task.node - rows_, 1));
      }
      const Index front = child(task.node, 0), back = child(task.node, 1);
      const Range ends = far_ends(front, task.first), starts = far_ends(back, task.last);
      std::tuple best(infinity, ends.begin, starts.begin);
      for (Index end = ends.begin; end < ends.end; ++end) {
        const kernel::Least start = cheapest(distances_, end, costs_, task.last, starts);
        best = std::min(best,
                        {costs_(task.first, end) + start.value, end, starts.begin + start.index});
      }
      tasks.push_back({front, task.first, std::get<1>(best)});
      tasks.push_back({back, std::get<2>(best), task.last});
    }
  }

 private:
  Index child(Index node, int side) const {
    return static_cast<Index>(linkage_(node - rows_, side));
  }
  // Where an order of a cluster can end if it begins at `position`: in the cluster's other part.
  Range far_ends(Index node, Index position) const {
    if (node < rows_) return ranges_[node];
    return ranges_[child(node, ranges_[child(node, 0)].holds(position))];
  }

  static kernel::Least cheapest(const Matrix& a, Index row_a, const Matrix& b, Index row_b,
                                Range range) {
    return kernels().least_sum(&a(row_a, range.begin), &b(row_b, range.begin), range.size());
  }

  // Fills in the least cost of an order of the cluster between each two leaves of its two parts.
  void price(Index node) {
    const Index front = child(node, 0), back = child(node, 1);
    const Range firsts = ranges_[front], lasts = ranges_[back];
    parallel_blocks(
        firsts.size(), block_for(lasts.size() * ranges_[node].size() / 8),
        [&](Index begin, Index end) {
          Matrix to_start(1, rows_);
          for (Index first = firsts.begin + begin; first < firsts.begin + end; ++first) {
            for (Index start = lasts.begin; start < lasts.end; ++start) {
              to_start(0, start) =
                  cheapest(costs_, first, distances_, start, far_ends(front, first)).value;
            }
            for (Index last = lasts.begin; last < lasts.end; ++last) {
              costs_(first, last) = costs_(last, first) =
                  cheapest(to_start, 0, costs_, last, far_ends(back, last)).value;
            }
          }
        });
  }

  Matrix& linkage_;
  Index rows_;
  std::vector<Range> ranges_;
  Matrix distances_;
  Matrix costs_;
};

}  // namespace

void order_leaves_optimally(const Metric& metric, Matrix& linkage) {
  LeafOrder(metric, linkage).optimize();
}

}  // namespace bosket
