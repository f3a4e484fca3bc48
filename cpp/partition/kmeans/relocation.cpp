#include "partition/kmeans/lloyd.hpp"

#include "runtime/sort.hpp"

namespace bosket {
namespace {

struct Candidate {
  double distance;
  RowId row;
};

// The rows that may move, farthest first and then by number.
Buffer<Candidate> rank_rows(const Observations& data, const Assignment& assignment) {
  const Buffer<double> distances =
      distances_to(data, assignment.centers(), assignment.labels().data());
  Buffer<Candidate> ranked(data.size());
  parallel_each(data.size(), [&](Index row) {
    ranked[row] = {data.weights[row] > 0 ? distances[row] : 0, static_cast<RowId>(row)};
  });
  parallel_sort(ranked, [](const Candidate& candidate) { return -candidate.distance; });
  while (!ranked.empty() && ranked.back().distance == 0) ranked.pop_back();
  return ranked;
}

// Takes the rows that are exactly the farthest off the front of `ranked`, in order of number.
// Sparse distances are estimates, so all that come close are refined first.
std::span<Candidate> take_farthest(std::span<Candidate>& ranked, Index& settled,
                                   const Assignment& assignment) {
  const double close = ranked[0].distance * (1 - 4 * Centers::sparse_tolerance);
  const Index before = settled;
  for (; settled < std::ssize(ranked) && ranked[settled].distance >= close; ++settled) {
    auto& [distance, row] = ranked[settled];
    distance = assignment.centers().exact_distance(row, assignment.labels()[row]);
  }
  const auto order = [](const Candidate& c) { return std::pair(-c.distance, c.row); };
  const auto known = ranked.first(settled);
  if (settled > before && !std::ranges::is_sorted(known, {}, order)) {
    std::ranges::sort(known, {}, order);
  }
  Index tied = 1;
  while (tied < settled && ranked[tied].distance == ranked[0].distance) ++tied;
  settled -= tied;
  return std::exchange(ranked, ranked.subspan(tied)).first(tied);
}

}  // namespace

Moves relocate_into_empty_clusters(const Observations& data, Index clusters,
                                   const ClusterSums& sums, Assignment& assignment) {
  std::vector<Label> empty;
  std::vector<Index> members(clusters);
  for (auto cluster = static_cast<Label>(clusters); cluster-- > 0;) {
    members[cluster] = sums.members(cluster);
    if (members[cluster] == 0) empty.push_back(cluster);
  }
  if (empty.empty()) return {};

  std::vector<Move> moves;
  Buffer<Candidate> candidates = rank_rows(data, assignment);
  std::span<Candidate> ranked(candidates), tied;
  for (Index settled = 0; !empty.empty() && !(ranked.empty() && tied.empty());) {
    checkpoint();
    if (tied.empty()) tied = take_farthest(ranked, settled, assignment);
    const RowId chosen = tied[0].row;
    const Label donor = assignment.labels()[chosen];
    const auto copies = std::ranges::stable_partition(tied, [&](const Candidate& other) {
      return assignment.labels()[other.row] != donor ||
             data.metric().distance(chosen, data.metric(), other.row) > 0;
    });
    tied = tied.first(tied.size() - copies.size());
    if (std::ssize(copies) == members[donor]) continue;
    members[donor] -= std::ssize(copies);
    for (const Candidate& copy : copies) moves.push_back({copy.row, donor, empty.back()});
    empty.pop_back();
  }
  for (const Move& move : moves) assignment.overrule(move.row, move.to);
  return {std::move(moves)};
}

}  // namespace bosket
