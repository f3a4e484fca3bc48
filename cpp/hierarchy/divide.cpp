#include "hierarchy/divide.hpp"

#include "base/sort.hpp"

namespace bosket {

Edges divide(Index size, const std::function<Split(std::span<RowId>)>& split) {
  struct Cluster {
    std::span<RowId> rows;
    double parent_height;
  };
  struct Record {
    Edge parts;
    RowId size;
  };
  Buffer<RowId> rows = row_range(0, size);
  Buffer<Record> records(size - 1);  // by the place in `rows` that the split comes after

  const auto split_once = [&](Cluster cluster, std::vector<Cluster>& waiting) {
    const Index count = std::ssize(cluster.rows);
    if (count == 1) return;
    checkpoint();
    Record* own = &records[cluster.rows.data() - rows.data()];
    const Split found = split(cluster.rows);
    if (found.height == 0) {
      for (Index at = 0; at + 1 < count; ++at) {
        own[at] = {{0, cluster.rows[at], cluster.rows[at + 1]}, static_cast<RowId>(count - at)};
      }
      return;
    }
    const double height = std::min(found.height, cluster.parent_height);
    own[found.middle - 1] = {Edge::between(cluster.rows[0], cluster.rows[found.middle], height),
                             static_cast<RowId>(count)};
    waiting.push_back({cluster.rows.first(found.middle), height});
    waiting.push_back({cluster.rows.subspan(found.middle), height});
  };

  // Large clusters use all threads one after another; small ones get a thread each.
  std::vector<Cluster> large = {{rows, infinity}}, small;
  while (!large.empty()) {
    const Cluster cluster = large.back();
    large.pop_back();
    if (std::ssize(cluster.rows) > std::max<Index>(size / 16, 2048)) {
      split_once(cluster, large);
    } else {
      small.push_back(cluster);
    }
  }
  parallel_for(std::ssize(small), [&](Index at) {
    for (std::vector<Cluster> waiting = {small[at]}; !waiting.empty();) {
      const Cluster cluster = waiting.back();
      waiting.pop_back();
      split_once(cluster, waiting);
    }
  });

  parallel_sort(records, [](const Record& record) { return record.size; });
  parallel_sort(records, [](const Record& record) { return -record.parts.low; });
  parallel_sort(records, [](const Record& record) { return record.parts.weight; });
  Edges merges(size - 1);
  parallel_each(size - 1, [&](Index at) { merges[at] = records[at].parts; });
  return merges;
}

}  // namespace bosket
