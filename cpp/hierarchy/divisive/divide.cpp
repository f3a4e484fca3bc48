#include "hierarchy/divisive/divide.hpp"

#include "runtime/sort.hpp"

namespace bosket {

namespace {

struct Record {
  Edge parts;
  RowId size;
};

struct Cluster {
  const std::function<Split(std::span<RowId>)>* split;
  std::span<RowId> rows;
  Record* records;  // by the position in `rows` that a split comes after
  double height;    // at first the parent's
  Index middle = 0;

  Index divide() {
    const auto count = static_cast<RowId>(rows.size());
    if (count == 1) return 0;
    const Split found = (*split)(rows);
    if (found.height == 0) {
      for (RowId at = 0; at + 1 < count; ++at)
        records[at] = {{0, rows[at], rows[at + 1]}, count - at};
      return 0;
    }
    height = std::min(found.height, height);
    middle = found.middle;
    records[middle - 1] = {Edge::between(rows[0], rows[middle], height), count};
    return 2;
  }
  Cluster part(Index side) const {
    return {split, side ? rows.subspan(middle) : rows.first(middle), records + side * middle,
            height};
  }
  Index cost(Index side) const { return 256 * std::ssize(part(side).rows); }
  bool combine() const { return false; }
};

}  // namespace

Edges divide(Index size, const std::function<Split(std::span<RowId>)>& split) {
  Buffer<RowId> rows = row_range(0, size);
  Buffer<Record> records(size - 1);
  divide_and_conquer(Cluster{&split, rows, records.data(), infinity});
  parallel_sort(records, [](const Record& record) { return record.size; });
  parallel_sort(records, [](const Record& record) { return -record.parts.low; });
  parallel_sort(records, [](const Record& record) { return record.parts.weight; });
  Edges merges(size - 1);
  parallel_each(size - 1, [&](Index at) { merges[at] = records[at].parts; });
  return merges;
}

}  // namespace bosket
