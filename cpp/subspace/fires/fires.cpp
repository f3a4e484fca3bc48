#include "subspace/fires/fires.hpp"

#include "graph/concurrent_union_find.hpp"
#include "subspace/row_set.hpp"

namespace bosket {
namespace {

using Group = std::vector<Index>;  // pieces, ascending

// A base cluster, or a part of one.
struct Piece {
  Index base;
  RowSet rows;
};

class Merger {
 public:
  Merger(const DenseRows& table, std::span<const BaseCluster> bases, const FiresOptions& options)
      : rows_(table.rows), options_(options), pieces_(bases.size()) {
    parallel_for(std::ssize(bases), [&](Index at) {
      const auto [column, low, high] = bases[at];
      pieces_[at] = {at, RowSet(rows_)};
      serial_each(rows_, [&](Index row) {
        if (low <= table(row, column) && table(row, column) <= high) pieces_[at].rows.insert(row);
      });
    });
  }

  std::vector<Approximation> run() {
    split();
    find_candidates();
    std::vector<Approximation> found;
    Group everything(size());
    std::iota(everything.begin(), everything.end(), 0);
    // What pruning takes from one group may hold another cluster, so it is grouped again.
    std::vector<Group> groups = groups_among(everything);
    for (std::size_t at = 0; at < groups.size(); ++at) {
      Group kept = groups[at], removed;
      const Index common = prune(kept);
      std::ranges::set_difference(groups[at], kept, std::back_inserter(removed));
      std::ranges::move(groups_among(removed), std::back_inserter(groups));
      for (Index& piece : kept) piece = pieces_[piece].base;
      std::ranges::sort(kept);
      if (common > 0) found.push_back({std::move(kept), common});
    }
    return found;
  }

 private:
  Index size() const { return std::ssize(pieces_); }

  // The rows that a piece shares with each other one.
  std::vector<Index> similarities(Index piece) const {
    std::vector<Index> shared(size());
    parallel_each(size(), block_for(rows_ / mask_width), [&](Index other) {
      if (other != piece) shared[other] = pieces_[piece].rows.common(pieces_[other].rows);
    });
    return shared;
  }

  // Parts a piece into the rows that it shares with its most similar one, and the rest.
  void split() {
    for (Index before = 0; std::exchange(before, size()) < size();) {
      for (Index at = 0; at < size(); ++at) {
        const Index rows = pieces_[at].rows.size();
        if (rows < 2 * options_.least_part) continue;
        const std::vector<Index> shared = similarities(at);
        const auto most = std::ranges::max_element(shared);
        if (std::min(*most, rows - *most) < options_.least_part) continue;
        Piece rest{pieces_[at].base, pieces_[at].rows - pieces_[most - shared.begin()].rows};
        pieces_[at].rows -= rest.rows;
        pieces_.push_back(std::move(rest));
      }
    }
  }

  // A piece's circle is itself and its most similar ones, if they share more rows than chance
  // would. Two pieces are candidates for a merge if their circles overlap enough.
  void find_candidates() {
    std::vector<double> sizes;
    for (const Piece& piece : pieces_) sizes.push_back(piece.rows.size());
    std::vector<Group> circles(size()), circles_with(size());
    parallel_for(size(), [&](Index at) {
      const std::vector<Index> shared = similarities(at);
      Group& circle = circles[at];
      for (Index other = 0; other < size(); ++other) {
        const double by_chance = sizes[at] * sizes[other] / rows_;
        if (shared[other] > by_chance + 3 * std::sqrt(by_chance)) circle.push_back(other);
      }
      std::ranges::stable_sort(circle, std::greater(), [&](Index other) { return shared[other]; });
      circle.resize(std::min(std::ssize(circle), options_.neighbors));
      circle.push_back(at);
    });
    for (Index at = 0; at < size(); ++at) {
      for (const Index member : circles[at]) circles_with[member].push_back(at);
    }
    candidates_.resize(size());
    parallel_for(size(), [&](Index at) {
      std::vector<Index> overlaps(size());
      for (const Index member : circles[at]) {
        for (const Index other : circles_with[member]) {
          if (other == at || ++overlaps[other] != options_.min_shared) continue;
          candidates_[at].push_back(other);
        }
      }
    });
  }

  // The connected groups of the pieces that have enough candidates, with those candidates.
  std::vector<Group> groups_among(const Group& pieces) const {
    const auto is_here = [&](Index piece) { return std::ranges::binary_search(pieces, piece); };
    ConcurrentUnionFind merged(size());
    for (const Index piece : pieces) {
      if (std::ranges::count_if(candidates_[piece], is_here) < options_.min_merges) continue;
      for (const Index other : candidates_[piece]) {
        if (is_here(other)) merged.join(piece, other);
      }
    }
    std::vector<Group> groups(size());
    for (const Index piece : pieces) groups[merged.find(piece)].push_back(piece);
    std::erase_if(groups, [](const Group& group) { return group.size() < 2; });
    return groups;
  }

  // Removes the piece that holds the group back most, for as long as the score does not fall; of
  // equal ones, that least similar to the others. Returns the rows common to those that stay.
  Index prune(Group& group) const {
    const auto score = [](double common, double count) {
      return std::sqrt(common) * count * count;
    };
    std::vector<Index> ties(size());
    const auto add_ties = [&](Index piece, Index sign) {
      checkpoint();
      for (const Index other : group) {
        if (other != piece) ties[other] += sign * pieces_[piece].rows.common(pieces_[other].rows);
      }
    };
    for (const Index piece : group) add_ties(piece, 1);
    while (true) {
      RowSet in_all = pieces_[group[0]].rows & pieces_[group[1]].rows;
      RowSet in_all_but_one = pieces_[group[0]].rows;
      in_all_but_one |= pieces_[group[1]].rows;
      for (const Index piece : std::span(group).subspan(2)) {
        (in_all_but_one &= pieces_[piece].rows) |= in_all;
        in_all &= pieces_[piece].rows;
      }
      const Index common = in_all.size(), nearly = in_all_but_one.size();
      const auto common_without = [&](Index piece) {
        return common + nearly - in_all_but_one.common(pieces_[piece].rows);
      };
      const Index worst = std::ranges::max(
          group, {}, [&](Index piece) { return std::pair(common_without(piece), -ties[piece]); });
      const Index count = std::ssize(group);
      if (count == 2 || score(common_without(worst), count - 1) < score(common, count))
        return common;
      std::erase(group, worst);
      add_ties(worst, -1);
    }
  }

  const Index rows_;
  const FiresOptions& options_;
  std::vector<Piece> pieces_;
  std::vector<Group> candidates_;
};

}  // namespace

std::vector<Approximation> approximate_clusters(const DenseRows& table,
                                                std::span<const BaseCluster> bases,
                                                const FiresOptions& options) {
  return Merger(table, bases, options).run();
}

}  // namespace bosket
