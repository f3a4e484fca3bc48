#include "metric/distinct.hpp"

#include "runtime/sort.hpp"

namespace bosket {

DistinctRows::DistinctRows(const Metric& rows)
    : next_copies_(parallel_fill(rows.size(), none)),
      counts_(parallel_fill(rows.size(), 1)),
      first_rows_(find_first_rows(rows)),
      points_(rows, first_rows_) {}

Buffer<RowId> DistinctRows::point_of_each_row() const {
  Buffer<RowId> points(counts_.size());
  for (RowId point = 0; point < points_.size(); ++point) {
    for (RowId row = first_row(point); row != none; row = next_copy(row)) points[row] = point;
  }
  return points;
}

// A stable sort by fingerprint brings the copies together, in order.
Buffer<RowId> DistinctRows::find_first_rows(const Metric& rows) {
  struct Marked {
    std::int32_t fingerprint;
    RowId row;
  };
  const Index count = rows.size();
  if (!rows.is_embedded()) return row_range(0, count);
  const Index block = block_for(rows.embedding() ? rows.embedding()->dimensions() : 64);
  Buffer<Marked> marked(count);
  parallel_blocks(count, block, [&](Index begin, Index end) {
    for (auto row = static_cast<RowId>(begin); row < end; ++row) {
      marked[row] = {static_cast<std::int32_t>(rows.fingerprint(row) >> 32), row};
    }
  });
  parallel_sort(marked, [](Marked entry) { return entry.fingerprint; });

  // A block takes the runs that begin in it.
  parallel_blocks(count, block, [&](Index begin, Index end) {
    const auto continues = [&](Index at) {
      return at > 0 && at < count && marked[at].fingerprint == marked[at - 1].fingerprint;
    };
    while (begin < end && continues(begin)) ++begin;
    for (Index at = begin; at < end || (begin < end && continues(at)); ++at) {
      const RowId first = marked[at].row;
      if (!continues(at + 1) || counts_[first] == 0) continue;
      const std::uint64_t fingerprint = rows.fingerprint(first);
      RowId last = first;
      for (Index later = at + 1; continues(later); ++later) {
        if (later % light_block == 0) checkpoint();
        const RowId row = marked[later].row;
        if (counts_[row] == 0 || rows.fingerprint(row) != fingerprint ||
            rows.distance(first, rows, row) > 0) {
          continue;
        }
        next_copies_[std::exchange(last, row)] = row;
        counts_[first] += std::exchange(counts_[row], 0);
      }
    }
  });
  return parallel_select(count, [&](Index row) { return counts_[row] > 0; });
}

}  // namespace bosket
